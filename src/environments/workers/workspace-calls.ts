// The server's side of `tuneplane.workspace`.
import * as z from 'zod';
import { MIB } from '../../contract/limits.ts';
import type { RunAnswer, WorkspaceAnswer, WorkspaceCall } from '../../contract/workspace-calls.ts';
import { WorkspaceError } from '../../workspaces/errors.ts';
import type { RunResult, Workspace } from '../../workspaces/workspace.ts';
import { faulting } from '../workspaces/episode-workspace.ts';

const MAX_READ_BYTES = 16 * MIB;

const word = z.string().refine((text) => !text.includes('\0'), 'it cannot have a NUL in it');
const callSchema: z.ZodType<WorkspaceCall> = z.discriminatedUnion('op', [
  z.object({
    op: z.literal('run'),
    command: word,
    stdin: z.string(),
    timeout: z.number().positive().max(86_400).nullish(),
  }),
  z.object({ op: z.literal('read'), path: word }),
  z.object({ op: z.literal('write'), path: word, content: z.string() }),
]);

/** The one workspace that a request may reach. */
export type WorkspaceGrant = () => Workspace | Promise<Workspace>;

/** Throws an `EpisodeFault` for an outage, of which the plugin is never told. */
export async function answerCall(line: string, grant: WorkspaceGrant, timeoutMs: number): Promise<WorkspaceAnswer> {
  const parsed = callSchema.safeParse(JSON.parse(line).workspace);
  if (!parsed.success)
    return { error: parsed.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}.`).join(' ') };
  try {
    return { result: await faulting(async () => perform(parsed.data, await grant(), timeoutMs)) };
  } catch (error) {
    if (error instanceof WorkspaceError) return { error: error.message };
    throw error;
  }
}

async function perform(
  call: WorkspaceCall,
  workspace: Workspace,
  timeoutMs: number,
): Promise<RunAnswer | string | null> {
  switch (call.op) {
    case 'run': {
      const options = { stdin: call.stdin, timeoutMs: call.timeout ? call.timeout * 1000 : timeoutMs };
      return runAnswer(await workspace.run(call.command, options));
    }
    case 'read':
      return (await workspace.read(call.path, MAX_READ_BYTES)).toString('base64');
    case 'write':
      await workspace.write(call.path, Buffer.from(call.content, 'base64'));
      return null;
  }
}

function runAnswer({ exitCode, timedOut, stdout, stderr, stoppedBy }: RunResult): RunAnswer {
  const note = stoppedBy ? `[workspace: every process was stopped (${stoppedBy})]\n` : '';
  return { ok: exitCode === 0, timed_out: timedOut, exit_code: exitCode, stdout, stderr: stderr + note };
}
