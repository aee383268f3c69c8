import { isDeepStrictEqual } from 'node:util';
import type { Comparison } from '../../contract/api/evaluations.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { whyNotCompletable } from '../../contract/report-wording.ts';
import { isFinal } from '../../contract/run-state.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow, UserRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { countedAttempts, rewardsByTask } from './attempts.ts';
import { differencesOf, wereRunAlike } from './differences.ts';
import { checkpointOf, isScoredEvaluation, reportOf } from './report.ts';
import { countUnscorable, isOldRevision, rescoreCommand } from './revisions.ts';
import { mean, studentInterval } from './statistics.ts';

type Side = Awaited<ReturnType<typeof sideOf>>;

export async function compareRuns(
  services: Services,
  first: RunRow,
  second: RunRow,
  reader: UserRow,
): Promise<Comparison> {
  const [a, b] = [await sideOf(services, first, reader), await sideOf(services, second, reader)];
  requireAlike(a, b);
  const leaked = new Set([...a.leaked, ...b.leaked]);
  const clean = [...a.means].filter(([index]) => !leaked.has(index));
  if (clean.length === 0)
    throw new TrainplaneError(
      'not_comparable',
      `Every task leaked into the training behind ${first.id} or ${second.id}, so none is left to compare on. "tp job status" of each says how.`,
    );
  const changes = clean.map(([task_index, before]) => ({
    task_index,
    task_id: a.ids.get(task_index) ?? '',
    a: before,
    b: b.means.get(task_index) ?? Number.NaN,
  }));
  const differences = changes.map((change) => change.b - change.a);
  const ranges = [...a.report.reward_range, ...b.report.reward_range];
  const span = Math.max(...ranges) - Math.min(...ranges);
  const largestFirst = changes.sort((x, y) => Math.abs(y.b - y.a) - Math.abs(x.b - x.a));
  return {
    a: { ...a.summary, compared_score: mean(changes.map((change) => change.a)) },
    b: { ...b.summary, compared_score: mean(changes.map((change) => change.b)) },
    tasks: changes.length,
    difference: mean(differences),
    interval: studentInterval(differences, [-span, span]),
    gained: largestFirst.filter((change) => change.b > change.a),
    lost: largestFirst.filter((change) => change.b < change.a),
    alike: wereRunAlike(a.report, b.report),
    warnings: [...leakWarnings({ A: a, B: b }, clean.length), ...differencesOf(a.report, b.report)],
  };
}

function leakWarnings(sides: Record<string, Side>, clean: number): string[] {
  return Object.entries(sides)
    .filter(([, { leaked, means }]) => [...leaked].some((index) => means.has(index)))
    .map(
      ([name, { leaked, means }]) =>
        `${name} is contaminated: ${[...means.keys()].filter((index) => leaked.has(index)).length} of the ${means.size} tasks reached its training. Only the ${clean} that are clean for both are compared.`,
    );
}

async function sideOf(services: Services, run: RunRow, reader: UserRow) {
  const leaked = new Set<number>();
  const [spec, report] = [specOf(run), await reportOf(services, run, reader, { leaked })];
  if (!report || !isScoredEvaluation(spec))
    throw new TrainplaneError(
      'not_comparable',
      `${run.id} is no evaluation that was scored here. Name two runs of "tp eval".`,
    );
  const { score, interval, held_out, samples, truncated, complete_with: command } = report;
  if (score === null || !interval) {
    const otherwise = isFinal(run.state) ? 'It cannot be completed, so evaluate anew.' : 'Wait for it to end.';
    const advice = whyNotCompletable(report) ?? (command ? `Complete it with "${command}".` : otherwise);
    throw new TrainplaneError(
      'not_comparable',
      `${run.id} has no score, as some of its attempts have no reward. ${advice}`,
    );
  }
  const attempts = await countedAttempts(services.db, run.id, samples);
  const [environment] = spec.environments;
  return {
    summary: { run_id: run.id, ...checkpointOf(spec), score, interval, held_out, samples, truncated },
    report,
    leaked,
    environment,
    isOld: isOldRevision(report.verifier_revision, environment),
    canRescore: (await countUnscorable(services.db, spec)) === 0,
    // Sorted, so that the same rewards in another order give the very same mean.
    means: new Map(
      [...rewardsByTask(attempts)].map(([index, rewards]) => [index, mean(rewards.sort((x, y) => x - y))]),
    ),
    ids: new Map(attempts.map(({ task_index, task_id }) => [task_index, task_id])),
  };
}

const NEED_NEW_PLAY = ['tasks', 'workspaces', 'tools or step limits'];
const LIMITS = 'numbers of tasks';
const REVISIONS = 'verifier revisions';

function requireAlike(a: Side, b: Side): void {
  const aspects: Record<string, (side: Side) => unknown> = {
    tasks: ({ environment }) => environment.tasks_digest,
    [LIMITS]: ({ report }) => report.tasks,
    workspaces: ({ environment }) => environment.serving.workspace,
    verifiers: ({ environment }) => (environment.rubric ? 'rubric' : environment.serving.verifier),
    sources: ({ environment }) => environment.serving.source,
    rubrics: ({ environment }) => environment.rubric?.digest,
    judges: ({ report }) => report.judge_model,
    'plugin code or files': ({ environment }) => environment.archive_digest,
    'tools or step limits': ({ environment: { serving } }) => [serving.tools, serving.max_steps],
    [REVISIONS]: ({ report }) => report.verifier_revision,
  };
  const [unlike] = Object.entries(aspects).find(([, of]) => !isDeepStrictEqual(of(a), of(b))) ?? [];
  if (!unlike) return;
  const [one, other] = [a, b].map(({ summary, report }) => {
    const scoredBy = `revision ${report.verifier_revision} of ${report.verifier}`;
    return `${summary.run_id} (${unlike === REVISIONS ? scoredBy : report.environment})`;
  });
  const anew =
    unlike === LIMITS
      ? 'Evaluate both with the same --limit.'
      : NEED_NEW_PLAY.includes(unlike) && 'Evaluate both on one version.';
  const advice = anew || rescoringAdvice(a, b);
  throw new TrainplaneError(
    'not_comparable',
    `${one} and ${other} have different ${unlike}, so their difference would not be the models'. ${advice}`,
  );
}

/** A rescoring uses the current revision, so every side that an older one scored needs it. */
function rescoringAdvice(a: Side, b: Side): string {
  const [moved, target] = b.isOld && !a.isOld ? [b, a] : [a, b];
  const sides = target.isOld ? [moved, target] : [moved];
  const stuck = sides.find(({ canRescore }) => !canRescore);
  if (stuck)
    return `Some rollouts of ${stuck.summary.run_id} were too large to store, so it cannot be rescored. Evaluate its model anew.`;
  const commands = sides.map(({ summary }) => `"${rescoreCommand(summary.run_id, target.report.environment)}"`);
  return `Score both alike, as with ${commands.join(' and ')}.`;
}
