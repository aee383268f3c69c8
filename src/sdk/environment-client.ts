import { once } from 'node:events';
import { WebSocket } from 'ws';
import { requestText } from '../client/http.ts';
import type { ToolDescription, ToolError, Turn } from '../contract/episode.ts';
import { type JsonObject, parseJson, stringifyJson } from '../contract/json.ts';
import type { MixMember } from '../contract/mix.ts';
import type { ChatMessage, PublicTask } from '../contract/task.ts';
import { IDLE_TIMEOUT_MS } from './service.ts';

export interface StepResult<Observation> {
  observation: Observation & Named;
  /** A number once the episode is scored, and null until then. */
  reward: number | null;
  done: boolean;
}

/** In a mix, every observation of an episode names its environment. */
interface Named {
  environment?: string;
}

type ResetObservation = PublicTask & Named & { tools?: ToolDescription[] };

interface ToolObservation {
  tool_name: string;
  result: { data: unknown; content: { type: 'text'; text: string }[] } | null;
  error: ToolError | null;
  /** What the environment says next, besides the result. */
  messages?: ChatMessage[];
}

interface State {
  episode_id: string | null;
  step_count: number;
  split: string;
  num_tasks: number;
  dialogue: boolean;
  /** Whether an episode's first messages or its tools may be known only from its reset. */
  dynamic: boolean;
  environments: MixMember[];
}

/** An error frame, or a lost connection. The code `EPISODE_FAULTED` means: leave this rollout out. */
export class EnvironmentError extends Error {
  override name = 'EnvironmentError';
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/**
 * One OpenEnv session, which runs one episode at a time.
 *
 * @example
 * const environment = await EnvironmentClient.connect();
 * const { prompt } = await environment.reset({ index: 0 });
 * const { reward } = await environment.reply(await policy(prompt));
 */
export class EnvironmentClient {
  readonly #url: string;
  readonly #socket: WebSocket;
  readonly #waiting: { resolve(data: unknown): void; reject(error: Error): void }[] = [];

  /** Connects to the job's environment, unless given another URL. */
  static async connect(url = process.env.TUNEPLANE_JOB_ENVIRONMENT_URL): Promise<EnvironmentClient> {
    if (!url)
      throw new EnvironmentError('NO_ENVIRONMENT', 'This job has no environment. Submit it with --environment.');
    const base = url.replace(/\/+$/, '');
    const socket = new WebSocket(`${base.replace(/^http/, 'ws')}/ws`, { perMessageDeflate: false });
    await once(socket, 'open');
    return new EnvironmentClient(base, socket);
  }

  private constructor(url: string, socket: WebSocket) {
    this.#url = url;
    this.#socket = socket;
    socket.on('message', (frame) => {
      const { type, data } = parseJson(String(frame)) as { type: string; data: JsonObject };
      const request = this.#waiting.shift();
      if (type === 'error') request?.reject(new EnvironmentError(String(data.code), String(data.message)));
      else request?.resolve(data);
    });
    socket.on('error', () => socket.terminate());
    socket.on('close', () => {
      for (const request of this.#waiting.splice(0)) request.reject(connectionLost());
    });
  }

  async reset(
    options: {
      index?: number;
      seed?: number;
      task_id?: string;
      environment?: string;
      train_step?: number;
      validation?: boolean;
      reply_timeout_s?: number;
      score_attempts?: number;
    } = {},
  ): Promise<ResetObservation> {
    return (await this.#request<StepResult<ResetObservation>>('reset', options)).observation;
  }

  async listTools(): Promise<ToolDescription[]> {
    const { observation } = await this.#request<StepResult<{ tools: ToolDescription[] }>>('step', {
      type: 'list_tools',
    });
    return observation.tools;
  }

  /** Takes a whole assistant turn. The observation has the messages that answer it, and the tools for the next. */
  turn(turn: Partial<Turn>): Promise<StepResult<{ messages: ChatMessage[]; tools: ToolDescription[] }>> {
    return this.#request('step', { type: 'turn', ...turn });
  }

  callTool(name: string, args: JsonObject | string = {}): Promise<StepResult<ToolObservation>> {
    return this.#request('step', { type: 'call_tool', tool_name: name, arguments: args });
  }

  /** Ends and scores the episode, unless the environment is a dialogue and has another turn. */
  reply(text: string): Promise<StepResult<{ text: string; messages: ChatMessage[] }>> {
    return this.#request('step', { text });
  }

  /** Scores the episode as it stands. Give the `finish_reason` "length" if the policy has run out of tokens. */
  finish(generation: Pick<Turn, 'finish_reason' | 'usage'> = {}): Promise<StepResult<unknown>> {
    return this.#request('step', { type: 'finish', ...generation });
  }

  /** A task's index for each attempt that this evaluation is to play. Every process gets the same list. */
  async attempts(): Promise<number[]> {
    const { text } = await requestText(`${this.#url}/attempts`, { method: 'GET', idleTimeoutMs: IDLE_TIMEOUT_MS });
    return (parseJson(text) as { indexes: number[] }).indexes;
  }

  /** Each environment's reference, range of indexes and weight. There are several in a mix. */
  async environments(): Promise<MixMember[]> {
    return (await this.state()).environments;
  }

  state(): Promise<State> {
    return this.#request('state');
  }

  close(): void {
    this.#socket.close(1000);
  }

  #request<Reply>(type: string, data?: JsonObject): Promise<Reply> {
    if (this.#socket.readyState !== WebSocket.OPEN) return Promise.reject(connectionLost());
    return new Promise((resolve, reject) => {
      this.#waiting.push({ resolve: (reply) => resolve(reply as Reply), reject });
      this.#socket.send(stringifyJson({ type, data }));
    });
  }
}

function connectionLost(): EnvironmentError {
  return new EnvironmentError('CONNECTION_LOST', 'The connection to the environment is closed.');
}
