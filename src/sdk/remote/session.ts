import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { WebSocket } from 'ws';
import { reasonOf } from '../../client/http.ts';
import { isJsonObject, type JsonObject, parseJson, stringifyJson } from '../../contract/json.ts';
import { fault, Mistake } from './signals.ts';

/** How long the service may stay full of other clients' sessions. */
const ROOM_WAIT_MS = 120_000;

export interface StockResult {
  observation: JsonObject;
  reward?: unknown;
  done?: boolean;
}

interface ValidationProblem {
  loc?: (string | number)[];
  msg: string;
  input: unknown;
}

class Full extends Error {}

/** A route of the service, with its URL's credentials and query. */
export function routeAt(base: string, route: string): URL {
  const url = new URL(base);
  url.pathname = `${url.pathname.replace(/\/+$/, '')}/${route}`;
  return url;
}

/** Opens sessions on a stock OpenEnv service. While that is full, each waits for another to end. */
export class Sessions {
  readonly #url: URL;
  readonly #timeoutMs: number;
  readonly #waiting: (() => void)[] = [];
  #open = 0;
  #ownSeenAt = Date.now();

  constructor(url: string, timeoutMs: number) {
    this.#url = routeAt(url, 'ws');
    this.#timeoutMs = timeoutMs;
  }

  /** Each episode gets a new session, since an instance may remember its earlier episodes. */
  async within<T>(reset: JsonObject, use: (session: Session, opening: StockResult) => Promise<T>): Promise<T> {
    for (;;) {
      const session = new Session(this.#url, this.#timeoutMs);
      const opening = await session.reset(reset).catch(async (error) => {
        await session.close();
        if (error instanceof Full) return undefined;
        this.#waiting.shift()?.();
        throw error;
      });
      if (opening) return this.#hold(session, () => use(session, opening));
      await this.#waitForRoom();
    }
  }

  async #hold<T>(session: Session, use: () => Promise<T>): Promise<T> {
    this.#open += 1;
    try {
      return await use();
    } finally {
      await session.close();
      this.#open -= 1;
      this.#ownSeenAt = Date.now();
      for (const wake of this.#waiting.splice(0, this.#open === 0 ? Infinity : 1)) wake();
    }
  }

  async #waitForRoom(): Promise<void> {
    if (this.#open > 0) return new Promise((resolve) => this.#waiting.push(resolve));
    if (Date.now() - this.#ownSeenAt < ROOM_WAIT_MS) return sleep(50 + 200 * Math.random());
    throw new Error(
      `The service has been full for ${ROOM_WAIT_MS / 1000} s. Raise max_concurrent_envs in the service, or stop its other clients.`,
    );
  }
}

export class Session {
  readonly #socket: WebSocket;
  readonly #timeoutMs: number;
  readonly #frames: string[] = [];
  readonly #closed: Promise<unknown>;
  #failure = 'it closed the connection';

  constructor(url: URL, timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
    this.#socket = new WebSocket(url, { perMessageDeflate: false, handshakeTimeout: timeoutMs });
    this.#socket.on('message', (frame) => this.#frames.push(String(frame)));
    this.#socket.on('error', (error) => (this.#failure = reasonOf(error)));
    this.#closed = new Promise((resolve) => this.#socket.once('close', resolve));
  }

  async reset(options: JsonObject): Promise<StockResult> {
    await once(this.#socket, 'open').catch((error) => {
      throw fault('The service cannot be reached.', reasonOf(error));
    });
    return this.#ask('reset', options);
  }

  step(action: JsonObject): Promise<StockResult> {
    return this.#ask('step', action);
  }

  /** The server closes first, by when it has freed the session. */
  async close(): Promise<void> {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send('{"type":"close"}');
    await this.#until(this.#closed);
  }

  async #ask(kind: string, sent: JsonObject): Promise<StockResult> {
    // A full server says so unasked, and closes at once.
    if (this.#frames.length === 0 && this.#socket.readyState === WebSocket.OPEN) {
      this.#socket.send(stringifyJson({ type: kind, data: sent }));
      await this.#until(new Promise((resolve) => this.#socket.once('message', resolve)));
    }
    const { type, data } = this.#takeFrame();
    if (type !== 'error') {
      if (!isJsonObject(data.observation)) throw fault("The service's reply has no observation.");
      return { ...data, observation: data.observation };
    }
    if (data.code === 'CAPACITY_REACHED' && kind === 'reset') throw new Full();
    const problems = Array.isArray(data.errors) ? (data.errors as ValidationProblem[]) : [];
    const detail = problems.map(({ loc, msg }) => `${loc?.join('.') || 'The action'}: ${msg}.`).join(' ');
    const isInvalid = data.code === 'VALIDATION_ERROR' && kind === 'step' && problems.length > 0;
    if (isInvalid && problems.every((problem) => isAbout(problem, sent))) throw new Mistake(detail);
    throw fault(`The service answered a ${kind} with ${data.code}.`, detail || data.message);
  }

  #takeFrame(): { type: unknown; data: JsonObject } {
    const text = this.#frames.shift();
    if (text === undefined) throw fault('The connection to the service failed.', this.#failure);
    try {
      const { type, data } = parseJson(text) as JsonObject;
      if (isJsonObject(data)) return { type, data };
    } catch {}
    throw fault("The service's reply cannot be read.", text);
  }

  /** A timeout ends the connection, so that a late reply is never read as the answer to another request. */
  async #until(event: Promise<unknown>): Promise<void> {
    const timer = setTimeout(() => {
      this.#failure = `it did not answer within ${this.#timeoutMs / 1000} s`;
      this.#socket.terminate();
    }, this.#timeoutMs);
    await Promise.race([event, this.#closed]);
    clearTimeout(timer);
  }
}

/** The server gives the same code when the environment builds a bad observation, which is no fault of the policy. */
function isAbout({ loc: [field] = [], input }: ValidationProblem, action: JsonObject): boolean {
  const blamed = field !== undefined && Object.hasOwn(action, field) ? partsOf(action[field]) : [action];
  return blamed.some((part) => isDeepStrictEqual(part, input));
}

function partsOf(value: unknown): unknown[] {
  return [value, ...(typeof value === 'object' && value ? Object.values(value).flatMap(partsOf) : [])];
}
