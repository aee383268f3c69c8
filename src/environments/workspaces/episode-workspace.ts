import type { JsonObject } from '../../contract/json.ts';
import type { WorkspaceLimits, WorkspaceRecord } from '../../contract/workspace.ts';
import { WorkspaceError, WorkspaceOutage } from '../../workspaces/errors.ts';
import type { Change } from '../../workspaces/provider.ts';
import type { Session } from '../../workspaces/session.ts';
import type { Workspace } from '../../workspaces/workspace.ts';
import { EpisodeFault } from '../fault.ts';
import { type CallResult, mistake } from '../tool-schemas/calls.ts';
import { useTool } from './tools.ts';

/** Stopping a command takes up to this long. */
const WIND_DOWN_MS = 3000;

/** Gives `use` a new container with the policy's work in it. With `untouched` it has none of that, as a control. */
export type Grade = <Result>(
  use: (workspace: Workspace, changes: Change[]) => Promise<Result>,
  options?: { untouched?: boolean },
) => Promise<Result>;

interface Terms {
  limits: WorkspaceLimits;
  /** How long grading may take. */
  verifyMs: number;
  /** The client would give up before a grader that hangs is stopped. */
  onShortDeadline(): void;
  /** Runs a grading when its turn comes. */
  inTurn<Result>(grading: () => Promise<Result>): Promise<Result>;
}

/** One episode's workspace. A failure of ours comes out of it as an `EpisodeFault`. */
export class EpisodeWorkspace {
  /** Set once it is finished. */
  record: WorkspaceRecord | undefined;
  readonly #session: Session;
  readonly #terms: Terms;

  constructor(session: Session, terms: Terms) {
    this.#session = session;
    this.#terms = terms;
  }

  /** The policy's own container. */
  current(): Promise<Workspace> {
    return faulting(() => this.#session.current());
  }

  /** Calls one of `WORKSPACE_TOOLS` with arguments that have been checked. */
  async call(name: string, given: JsonObject, deadline: number): Promise<CallResult> {
    const { limits, verifyMs } = this.#terms;
    if (deadline - Date.now() < verifyMs) this.#terms.onShortDeadline();
    const askedAt = Date.now();
    const workspace = await this.current();
    await faulting(() => workspace.start());
    const waitedMs = Date.now() - askedAt;
    // A command that hangs must be answered before the client gives up, with time left to grade if this is the last step.
    const leftMs = deadline - Date.now() - WIND_DOWN_MS;
    const allowedMs = leftMs - Math.min(leftMs / 2, verifyMs + 10_000);
    const command_s = Math.min(limits.command_s, allowedMs / 1000);
    // A command that had less time because we were slow must not count against the policy.
    if (command_s < limits.command_s && waitedMs > Math.max(allowedMs, WIND_DOWN_MS))
      throw new EpisodeFault('sandbox', "the workspace took too much of the client's reply_timeout_s to start");
    if (command_s < Math.min(1, limits.command_s))
      return mistake('execution_error', 'This call was not run, as the turn has no time left. Make it again.');
    // The policy can make any tool hang, by replacing the programs that it uses.
    const timer = setTimeout(() => workspace.halt(), allowedMs + WIND_DOWN_MS);
    try {
      const { text, done } = await faulting(() => useTool(workspace, name, given, { ...limits, command_s }));
      return { result: { value: text, display: text }, done };
    } catch (error) {
      if (error instanceof WorkspaceError) return mistake('execution_error', error.message);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Ends the policy's processes. */
  async finish(): Promise<WorkspaceRecord> {
    this.record = await faulting(() => this.#session.finish());
    return this.record;
  }

  readonly grade: Grade = (use, options) => this.#terms.inTurn(() => faulting(() => this.#session.grade(use, options)));

  close(): Promise<void> {
    return this.#session.close();
  }
}

export async function faulting<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    // Its words may name this machine's folders, which are not for the policy.
    if (error instanceof WorkspaceOutage)
      throw new EpisodeFault('sandbox', 'the workspace stopped working', error.message);
    throw error;
  }
}
