import { type IncomingMessage, request } from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { errnoOf } from '../../contract/errors.ts';
import { EngineAway } from '../executor.ts';

const SILENCE_LIMIT_MS = 120_000;

/** The daemon answered, and said no. */
class DockerRefusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Docker's Engine API on a Unix socket. Podman serves the same. With no version in the path, each uses its own. */
export class DockerApi {
  readonly #socket: string;

  constructor(socket: string) {
    this.#socket = socket;
  }

  async json<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    return JSON.parse((await text(await this.stream(method, path, body))) || 'null');
  }

  /** Undefined if there is no such thing. */
  find<Reply>(path: string): Promise<Reply | undefined> {
    return this.json<Reply>('GET', path).catch(tolerate(404));
  }

  /** The end of what a container printed. It comes in frames, each with eight bytes of header. */
  async lastWords(container: string): Promise<string> {
    const frames = await buffer(await this.stream('GET', `/containers/${container}/logs?stdout=1&stderr=1&tail=5`));
    let words = '';
    for (let at = 0; at + 8 <= frames.length; at += 8 + frames.readUInt32BE(at + 4)) {
      words += frames.toString('utf8', at + 8, at + 8 + frames.readUInt32BE(at + 4));
    }
    return words.trim().slice(-1000);
  }

  async stream(method: string, path: string, body?: object): Promise<IncomingMessage> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const headers = body && { 'content-type': 'application/json' };
      const options = { socketPath: this.#socket, method, path, headers, timeout: SILENCE_LIMIT_MS, agent: false };
      const call = request(options, resolve);
      call.on('timeout', () => call.destroy(new Error('it is silent')));
      call.on('error', (error) =>
        reject(new EngineAway(`Docker does not answer at ${this.#socket} (${errnoOf(error) ?? error.message}).`)),
      );
      call.end(body && JSON.stringify(body));
    });
    const status = response.statusCode ?? 500;
    if (status < 300) return response;
    const answer = await text(response);
    throw new DockerRefusal(status, `Docker: ${answer.startsWith('{') ? JSON.parse(answer).message : answer.trim()}`);
  }
}

export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof DockerRefusal && statuses.includes(error.status)) return undefined;
    throw error;
  };
}
