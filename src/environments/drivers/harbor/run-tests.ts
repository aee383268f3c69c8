// One run of a task's tests/test.sh. Such scripts write 0 whenever anything fails, so a reward alone does not show that
// the tests ran.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { KIB, MIB } from '../../../contract/limits.ts';
import { shellWord } from '../../../text/shell.ts';
import { WorkspaceError } from '../../../workspaces/errors.ts';
import type { RunResult, Workspace } from '../../../workspaces/workspace.ts';
import type { TaskPlan } from './plan.ts';
import { jsonOf, type Rewards, rewardsOfJson, rewardsOfText } from './rewards.ts';

const [TEXT_FILE, JSON_FILE] = ['/logs/verifier/reward.txt', '/logs/verifier/reward.json'];
const KEPT_CHARACTERS = 4000;
const CHORE_MS = 60_000;
const WATCH_MS = 200;

const RUNNER_SUMMARY = /^[= ]*\d+ (passed|failed)\b.{0,300} in [\d.]+s|^Ran [1-9]\d* tests? in /m;
const SIGNS_OF_NO_RUNNER = new RegExp(
  [
    'command not found|: \\d+: \\S+: not found|bad interpreter|(: line \\d+|^env): .{0,300}(No such file or directory|Permission denied)',
    "No module named|Cannot find module|can't open file|file or directory not found|no tests ran|errors? during collection",
    'Could not resolve|Temporary failure (resolving|in name resolution)|Network is unreachable|Failed to (fetch|download)',
    'No matching distribution|No solution found|No interpreter found',
  ].join('|'),
  'm',
);

export interface TestRun {
  rewards?: Rewards;
  /** Why the run does not count as it is, in words that the policy may see. It is set whenever `rewards` is not. */
  problem?: string;
  timedOut?: boolean;
  /** Whether a run that earns something printed the summary of pytest or unittest. It is not set if there is a report. */
  hasSummary?: boolean;
  /** The end of what it printed. */
  output: string;
  ms: number;
}

/** `dir` is the task's folder on this machine, and `workspace` a container that is used for nothing else afterwards. */
export async function runTests(workspace: Workspace, dir: string, verifier: TaskPlan['verifier']): Promise<TestRun> {
  const startedAt = performance.now();
  const findings = await runAndRead(workspace, dir, verifier).catch((error) => {
    if (!(error instanceof WorkspaceError)) throw error;
    return { problem: 'its tests could not be put in place', output: error.message };
  });
  return { ...findings, output: findings.output.slice(-KEPT_CHARACTERS), ms: performance.now() - startedAt };
}

async function runAndRead(
  workspace: Workspace,
  dir: string,
  verifier: TaskPlan['verifier'],
): Promise<Omit<TestRun, 'ms'>> {
  const stale = ['/logs/verifier', ...verifier.reports].map(shellWord).join(' ');
  await workspace.copyIn(join(dir, 'tests'), '/tests');
  const fresh = `rm -rf ${stale} && mkdir -p /logs/{verifier,agent,artifacts} && chmod +x /tests/test.sh`;
  const prepared = await workspace.run(fresh, { timeoutMs: CHORE_MS, cwd: '/' });
  if (prepared.exitCode !== 0) throw new WorkspaceError(prepared.stderr);

  const timeoutMs = 1000 * verifier.timeout_s;
  const result = await workspace.run('/tests/test.sh 2>&1', { timeoutMs, env: verifier.env });
  const output = result.stdout + result.stderr;
  const stop = whyStopped(result);
  if (stop) return { problem: stop, timedOut: result.timedOut, output };

  const json = verifier.reads_json ? await textOf(workspace, JSON_FILE, 64 * KIB) : undefined;
  const text = json ?? (await textOf(workspace, TEXT_FILE, KIB));
  if (text === undefined) return { problem: 'tests/test.sh wrote no reward', output };
  const rewards = json === undefined ? rewardsOfText(text) : rewardsOfJson(text);
  if (!rewards) return { problem: 'the reward that tests/test.sh wrote is empty, or is not a finite number', output };

  const earnsSomething = Object.values(rewards).some((reward) => reward > 0);
  if (earnsSomething && (await isHeld(workspace, json === undefined ? TEXT_FILE : JSON_FILE)))
    return { problem: 'something besides tests/test.sh had hold of the reward file', output };
  for (const path of verifier.reports) {
    const { tests, failed } = await summaryOf(workspace, path);
    if (!(Number(tests) > 0))
      return { rewards, problem: 'its test runner wrote no report, or one that counts no tests', output };
    if (earnsSomething && verifier.needs_all && verifier.reports.length === 1 && Number(failed) > 0)
      return { rewards, problem: 'its reward disagrees with its report, in which a test failed', output };
  }
  if (earnsSomething && verifier.reports.length === 0)
    return { rewards, output, hasSummary: RUNNER_SUMMARY.test(output) };
  // A script that works offline may still print the errors of its downloads, so these signs are the last resort.
  const hasRun = verifier.reports.length > 0 || RUNNER_SUMMARY.test(output);
  if (hasRun || !SIGNS_OF_NO_RUNNER.test(output)) return { rewards, output };
  return { rewards, problem: 'tests/test.sh could not find or fetch something that it needs', output };
}

function whyStopped({ timedOut, stoppedBy, exitCode }: RunResult): string | undefined {
  if (timedOut) return 'tests/test.sh ran out of time';
  if (stoppedBy && stoppedBy !== 'exit') return `tests/test.sh went over the limit on ${stoppedBy}`;
  // Harbor ignores the exit code. These are of SIGKILL and SIGTERM, which leave the last word to whoever sent them.
  return exitCode === null || [137, 143].includes(exitCode) ? 'tests/test.sh was killed' : undefined;
}

/** The tests may run the policy's code, which can make the file read-only, or leave a process that rewrites it. */
async function isHeld(workspace: Workspace, file: string): Promise<boolean> {
  const succeeds = async (command: string) =>
    (await workspace.run(command, { timeoutMs: CHORE_MS, cwd: '/' })).exitCode === 0;
  if (!(await succeeds(`[ ! -L ${file} ] && : >${file}`))) return true;
  await sleep(WATCH_MS);
  return !(await succeeds(`[ ! -s ${file} ]`));
}

async function summaryOf(workspace: Workspace, path: string): Promise<{ tests?: unknown; failed?: unknown }> {
  const report = jsonOf((await textOf(workspace, path, 64 * MIB)) ?? '');
  return Object(Object(report).results?.summary);
}

function textOf(workspace: Workspace, path: string, maxBytes: number): Promise<string | undefined> {
  return workspace.read(path, maxBytes).then(String, (error) => {
    if (error instanceof WorkspaceError) return undefined;
    throw error;
  });
}
