import type { Socket } from 'node:net';
import { parseJson, stringifyJson } from '../../contract/json.ts';
import { shapeProblem } from '../../contract/json-shape.ts';
import { MAX_PLUGIN_REPLY_CHARACTERS } from '../../contract/limits.ts';
import { WORKSPACE_LINE } from '../../contract/workspace-calls.ts';
import { formatBytes } from '../../text/sizes.ts';
import { asFault, EpisodeFault, PluginFailure } from '../fault.ts';
import { jsonWithTask } from '../with-task.ts';
import type { OutgoingRequest, PluginRole, WorkerReply } from './protocol.ts';
import { RequestTimer } from './request-timer.ts';
import type { WorkspaceGrant } from './workspace-calls.ts';

export interface WorkerContext {
  role: PluginRole;
  timeoutMs: number;
  kill(): void;
  /** What the plugin printed lately, which is all there is to explain a crash. */
  recentOutput(): string;
}

/** What holds for one request, where that is not as for the worker's others. */
export interface Terms {
  timeoutMs?: number;
  /** Whom its failure is blamed on. */
  role?: PluginRole;
  workspace?: WorkspaceGrant;
}

const NO_WORKSPACE =
  'tuneplane.workspace needs the key "workspace" in environment.yaml, and cannot be used at import or in close().';

/** The server's end of one worker. */
export class Worker {
  readonly #socket: Socket;
  readonly #context: WorkerContext;
  #settle: ((line: string | EpisodeFault) => void) | undefined;
  #onWorkspaceCall: ((line: string) => void) | undefined;

  constructor(socket: Socket, context: WorkerContext) {
    this.#socket = socket;
    this.#context = context;
    socket.on('close', () => {
      context.kill();
      // Its last words travel on another pipe, and need a moment to arrive.
      setTimeout(() => this.#settle?.(this.#death()), 20);
    });
  }

  get isAlive(): boolean {
    return !this.#socket.destroyed;
  }

  receive(line: string): void {
    if (line.startsWith(WORKSPACE_LINE)) this.#onWorkspaceCall?.(line);
    else this.#settle?.(line);
  }

  refuseLongReply(): void {
    const problem = `its result is over ${formatBytes(MAX_PLUGIN_REPLY_CHARACTERS)}. Return less`;
    this.#settle?.(new EpisodeFault(this.#context.role, problem));
    this.kill();
  }

  /** Throws an `EpisodeFault` if the worker reports one, dies, or misses its own timeout or the client's `deadline`. */
  async request(request: OutgoingRequest, deadline: number, terms: Terms = {}): Promise<WorkerReply> {
    const { role = this.#context.role, timeoutMs = this.#context.timeoutMs, workspace } = terms;
    if (!this.isAlive || this.#settle) throw this.#death();
    const line = await new Promise<string | EpisodeFault>((resolve) => {
      const timer = new RequestTimer(timeoutMs, deadline, (limit) =>
        this.#abort(new PluginFailure('hung', role, `it gave no answer within ${limit}`)),
      );
      let calls = Promise.resolve();
      this.#onWorkspaceCall = (call) => {
        if (!workspace)
          return this.#abort(new EpisodeFault(role, 'it called a workspace that it does not have', NO_WORKSPACE));
        calls = calls.then(() => timer.pausedFor(() => this.#serveCall(call, workspace, timeoutMs)));
      };
      this.#settle = (answer) => {
        timer.stop();
        this.#settle = this.#onWorkspaceCall = undefined;
        resolve(answer);
      };
      this.#socket.write(`${encode(request)}\n`);
    });
    if (line instanceof EpisodeFault) throw line;
    const problem = shapeProblem(line);
    if (problem) throw new EpisodeFault(role, `its result ${problem.slice(0, -1)}`);
    const reply = parseJson(line) as WorkerReply;
    if (reply.outage)
      throw new EpisodeFault(reply.outage.source, `it could not answer the ${role}`, reply.outage.detail);
    if (!reply.fault) return reply;
    const { type, detail, is_outage: isOutage, scoring_problem: ofScoring } = reply.fault;
    const [source, what] = ofScoring ? (['verifier', ofScoring] as const) : [role, `it raised ${type}`];
    throw isOutage ? new EpisodeFault(source, what, detail) : new PluginFailure('raised', source, what, detail);
  }

  kill(): void {
    this.#socket.destroy();
  }

  async #serveCall(line: string, workspace: WorkspaceGrant, timeoutMs: number): Promise<void> {
    try {
      const { answerCall } = await import('./workspace-calls.ts');
      if (!this.isAlive) return;
      this.#socket.write(`${JSON.stringify({ workspace: await answerCall(line, workspace, timeoutMs) })}\n`);
    } catch (error) {
      this.#abort(asFault(error));
    }
  }

  /** Killing it is what guarantees that a late result can never answer a later request. */
  #abort(fault: EpisodeFault): void {
    this.kill();
    this.#settle?.(fault);
  }

  #death(): EpisodeFault {
    return new PluginFailure(
      'died',
      this.#context.role,
      'its worker process died',
      this.#context.recentOutput() || undefined,
    );
  }
}

function encode(request: OutgoingRequest): string {
  if (!('task' in request)) return stringifyJson(request);
  const { task, ...fields } = request;
  return jsonWithTask(fields, task);
}
