// When tests do not run, the cause is either the grader or the policy's files. The first must be a fault. The second must
// not, or a policy could escape a 0 by breaking the tests. A control without the policy's files tells the two apart.
import { join } from 'node:path';
import { WorkspaceError } from '../../../workspaces/errors.ts';
import type { Workspace } from '../../../workspaces/workspace.ts';
import { EpisodeFault } from '../../fault.ts';
import type { Score } from '../../score.ts';
import type { Grade } from '../../workspaces/episode-workspace.ts';
import type { HarborSource } from './declaration.ts';
import type { TaskPlan } from './plan.ts';
import { type Rewards, scoreOf } from './rewards.ts';
import { runTests, type TestRun } from './run-tests.ts';
import { SOLUTION_FOLDER } from './solution.ts';

/** The share of the time before the deadline that one run may use. The rest is left for the control. */
const SHARE_OF_TIME = 0.6;
/** A run that the deadline cut short counts as a hang only if it had this many times what the solution's tests take. */
const HANG_FACTOR = 10;

interface Terms {
  plan: TaskPlan;
  /** The task's folder on this machine. */
  dir: string;
  rule: HarborSource['reward'];
  /** The start of the manifest's `reward_range`. */
  worst: number | undefined;
}

type Run = TestRun & { isCutShort: boolean };

/** A run on the untouched workspace, where the grader has been shown to work. */
type Control = Run & { rewards: Rewards };

/** Grades the episodes of one task. */
export class Grader {
  readonly #terms: Terms;
  #latestControl: Control | undefined;
  #doesSuccessSummarize: boolean | undefined;

  constructor(terms: Terms) {
    this.#terms = terms;
  }

  async score(grade: Grade, deadline: number): Promise<Score> {
    const runOwn = async () =>
      this.#requireSummary(await grade((workspace) => this.#run(workspace, deadline)), grade, deadline);
    let run = await runOwn();
    if (!run.problem) return this.#scoreOf(run);
    // An outage or a busy machine can pass before the control runs, so such a run gets a second try if there is time.
    const mayPass = !run.rewards || this.#terms.plan.network !== 'none';
    const control = (!mayPass && this.#latestControl) || (await this.#control(grade, run, deadline));
    this.#latestControl = control;
    if (run.isCutShort) await this.#requireHang(grade, run, deadline);
    else if (mayPass && run.ms < SHARE_OF_TIME * (deadline - Date.now())) run = await runOwn();
    return run.problem ? this.#verdict(run, control) : this.#scoreOf(run);
  }

  /** Code that exits early makes the runner succeed without a word. The solution shows whether a true success has one. */
  async #requireSummary(run: Run, grade: Grade, deadline: number): Promise<Run> {
    if (run.hasSummary !== false || !this.#terms.plan.verifier.names_runner) return run;
    this.#doesSuccessSummarize ??= (await this.#runSolved(grade, deadline))?.hasSummary;
    return this.#doesSuccessSummarize ? { ...run, problem: 'its test runner did not come to its end' } : run;
  }

  async #control(grade: Grade, failed: Run, deadline: number): Promise<Control> {
    const untouched = await grade((workspace) => this.#run(workspace, deadline), { untouched: true });
    const { rewards = { reward: this.#terms.worst ?? 0 } } = untouched;
    // Tests may fail to start, stop early or hang until the task is done. The solution shows that they can work.
    if (!untouched.problem || (await this.#runSolved(grade, deadline))) return { ...untouched, rewards };
    throw faultOf(failed, `It does not work without the policy's changes either: ${untouched.problem}.`);
  }

  async #requireHang(grade: Grade, run: Run, deadline: number): Promise<void> {
    const solved = await this.#runSolved(grade, deadline);
    if (solved && solved.ms * HANG_FACTOR <= run.ms) return;
    const problem = "tests/test.sh did not end within the client's reply_timeout_s, which is less than the task allows";
    throw faultOf({ ...run, problem }, 'Raise reply_timeout_s.');
  }

  /** Undefined unless the tests run soundly on the task's solution. */
  async #runSolved(grade: Grade, deadline: number): Promise<Run | undefined> {
    const { plan, dir } = this.#terms;
    const { solve } = plan;
    if (!solve) return undefined;
    const solveAndRun = async (workspace: Workspace) => {
      await workspace.copyIn(join(dir, 'solution'), SOLUTION_FOLDER);
      await workspace.run(solve, { timeoutMs: 1000 * Math.min(plan.agent_s ?? Infinity, secondsBefore(deadline)) });
      return this.#run(workspace, deadline);
    };
    const run = await grade(solveAndRun, { untouched: true }).catch((error) => {
      if (!(error instanceof WorkspaceError)) throw error;
    });
    return run && !run.problem ? run : undefined;
  }

  async #run(workspace: Workspace, deadline: number): Promise<Run> {
    const { plan, dir } = this.#terms;
    const timeout_s = Math.min(plan.verifier.timeout_s, secondsBefore(deadline));
    const run = await runTests(workspace, dir, { ...plan.verifier, timeout_s });
    const isCutShort = run.timedOut === true && timeout_s < plan.verifier.timeout_s;
    try {
      if (run.rewards) scoreOf(run.rewards, this.#terms.rule);
      return { ...run, isCutShort };
    } catch (error) {
      if (!(error instanceof EpisodeFault)) throw error;
      // The policy's code may have written these rewards, so this too is for the control to decide.
      const output = `${run.output}\n${error.record.detail}`;
      return { ms: run.ms, problem: error.record.message, output, isCutShort };
    }
  }

  #scoreOf({ rewards = {}, output, problem }: Run): Score {
    return { ...scoreOf(rewards, this.#terms.rule), details: { problem, output } };
  }

  /** Tests that did not run earn no more than doing nothing. Code that exits early can make a script write 1. */
  #verdict(run: Run, control: Control): Score {
    const ofNothing = this.#scoreOf(control);
    const details = { problem: run.problem, output: run.output };
    const written = run.rewards && this.#scoreOf(run);
    if (written && written.reward <= ofNothing.reward)
      return run.problem === control.problem ? written : { ...written, unreadable: true };
    const reward = Math.min(this.#terms.worst ?? 0, ofNothing.reward);
    return {
      reward,
      components: reward === ofNothing.reward ? ofNothing.components : undefined,
      details,
      unreadable: true,
    };
  }
}

function secondsBefore(deadline: number): number {
  return (SHARE_OF_TIME * (deadline - Date.now())) / 1000;
}

function faultOf({ problem = '', output }: TestRun, more: string): EpisodeFault {
  const lastLine = output.trim().split('\n').at(-1);
  // `tp env check` shows the last line of a detail that starts with "Fault".
  const summary = lastLine ? `\nFault: ${problem}. Its last line is: ${lastLine.slice(0, 300)}` : '';
  return new EpisodeFault('verifier', problem, `${more} It printed:\n${output.trimEnd()}${summary}`);
}
