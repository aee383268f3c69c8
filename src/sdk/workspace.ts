// An episode's workspace, for its plugins. A tools class gets the policy's own, and a verifier the grading container.
import { Fault } from '../contract/plugin-signals.ts';
import { type RunAnswer, type WorkspaceCall, workspaceChannel } from '../contract/workspace-calls.ts';
import type { RunResult } from './sandbox.ts';

export interface RunOptions {
  stdin?: string;
  /** Seconds; by default, the plugin's own timeout. */
  timeout?: number;
}

/** What was asked cannot be done, as when a file is missing. An outage is never this: it faults the episode. */
export class WorkspaceError extends Error {
  override name = 'WorkspaceError';
}

/** Runs a command in a new bash, in the working folder. */
export async function run(command: string, { stdin = '', timeout }: RunOptions = {}): Promise<RunResult> {
  const { ok, timed_out, exit_code, stdout, stderr } = await ask<RunAnswer>({ op: 'run', command, stdin, timeout });
  return { ok, timedOut: timed_out, exitCode: exit_code, stdout, stderr, files: {} };
}

/** Bytes that are not UTF-8 become U+FFFD. */
export async function read(path: string): Promise<string> {
  return (await readBytes(path)).toString();
}

export async function readBytes(path: string): Promise<Buffer> {
  return Buffer.from(await ask<string>({ op: 'read', path }), 'base64');
}

/** Folders are made as needed. */
export async function write(path: string, content: string | Uint8Array): Promise<void> {
  await ask({ op: 'write', path, content: Buffer.from(content).toString('base64') });
}

async function ask<Result>(call: WorkspaceCall): Promise<Result> {
  if (!workspaceChannel.ask)
    throw new Fault("tuneplane's workspace works only while a tool or a verifier is being called.");
  const answer = await workspaceChannel.ask(call);
  if ('error' in answer) throw new WorkspaceError(answer.error);
  return answer.result as Result;
}
