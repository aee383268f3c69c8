// builtin:tests with a workspace, where a task's tests are a command.
import { parseJson } from '../../../contract/json.ts';
import type { Task } from '../../../contract/task.ts';
import { WorkspaceError } from '../../../workspaces/errors.ts';
import type { RunResult } from '../../../workspaces/workspace.ts';
import { EpisodeFault } from '../../fault.ts';
import type { Site } from '../../site.ts';
import type { Verifier } from '../kind.ts';
import { guardedRun } from './guard.ts';
import { skipsIn, whyNotRun } from './not-run.ts';
import { tailOf } from './output.ts';
import { commandOf, NO_TESTS } from './task.ts';

export async function commandVerifier({ serving }: Site): Promise<Verifier> {
  const timeoutS = serving.timeouts.verify;
  // The command always gets its whole timeout. If the client's deadline comes first, the episode faults.
  const run = await guardedRun(timeoutS * 1000);

  return async (task, _rollout, _deadline, _onReads, grade) => {
    const command = commandOf(parseJson(task.json) as Task);
    if (!command) throw new EpisodeFault('verifier', NO_TESTS);
    if (!grade) throw new Error('The episode has no workspace to grade.');
    const attempt = (untouched: boolean) =>
      grade(
        async (workspace, changes) => {
          const result = await run(workspace, changes, command);
          return { ...result, notRun: whyNotRun(result, workspace.workdir) };
        },
        { untouched },
      ).catch(asUnprepared);

    const result = await attempt(false);
    const output = tailOf(result.stdout + result.stderr);
    if (result.exitCode === 0 && !result.notRun) {
      // A runner exits with 0 when tests are skipped, and the policy's code can have them skipped.
      const { skipped, haveOthersRun } = skipsIn(result);
      const control = skipped > 0 && haveOthersRun ? skipsIn(await attempt(true)) : undefined;
      const isDodged = skipped > 0 && (!haveOthersRun || (control?.isKnown && control.skipped < skipped));
      return isDodged
        ? { reward: 0, details: { failure: 'Tests were skipped.', output } }
        : { reward: 1, details: { output } };
    }
    if (result.notRun && result.notRun === (await attempt(true)).notRun) {
      const detail = `${output}\n${result.notRun}, also in a workspace that the policy has not touched. Correct the task's "tests", or install what they need in "workspace.setup".`;
      throw new EpisodeFault('verifier', "the task's tests cannot be run", detail);
    }
    return { reward: 0, details: { failure: result.notRun ?? endingOf(result, timeoutS), output } };
  };
}

/** What the policy left behind may be the cause, so this too is for the control to decide. */
function asUnprepared(error: unknown): RunResult & { notRun: string } {
  if (!(error instanceof WorkspaceError)) throw error;
  const notRun = 'The tests could not be put in place';
  return { exitCode: null, timedOut: false, stdout: '', stderr: error.message, notRun };
}

function endingOf({ exitCode, timedOut, stoppedBy }: RunResult, timeoutS: number): string {
  if (timedOut) return `The tests did not finish within ${timeoutS} s.`;
  return exitCode === null
    ? `The tests were stopped (${stoppedBy ?? 'killed'}).`
    : `The tests ended with the status ${exitCode}.`;
}
