// What a plugin asks of its workspace. A call and its answer are each a line `{"workspace": ...}` on the worker's socket.

export const WORKSPACE_LINE = '{"workspace":';

/** Contents are in base64, and `timeout` is in seconds. */
export type WorkspaceCall =
  | { op: 'run'; command: string; stdin: string; timeout?: number | null }
  | { op: 'read'; path: string }
  | { op: 'write'; path: string; content: string };

export type WorkspaceAnswer = { result: RunAnswer | string | null } | { error: string };

export interface RunAnswer {
  ok: boolean;
  timed_out: boolean;
  exit_code: number | null;
  stdout: string;
  stderr: string;
}

interface Channel {
  ask?: (call: WorkspaceCall) => Promise<WorkspaceAnswer>;
}

// A registered symbol, because a plugin and its worker each bundle their own copy of this file.
const CHANNEL = Symbol.for('tuneplane.workspace');
const shared = globalThis as { [CHANNEL]?: Channel };
shared[CHANNEL] ??= {};

/** A JavaScript worker sets `ask` for the length of each request. */
export const workspaceChannel: Channel = shared[CHANNEL];
