import { isDeepStrictEqual } from 'node:util';
import type { Comparison } from '../../contract/api/evaluations.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { RunRow } from '../db/tables.ts';
import type { Sight } from '../integrity/sight.ts';
import { specOf } from '../runs/spec.ts';
import type { Services } from '../services.ts';
import { countedAttempts, rewardsByTask } from './attempts.ts';
import { isScoredEvaluation, reportOf } from './report.ts';
import { mean, studentInterval } from './statistics.ts';

type Side = Awaited<ReturnType<typeof sideOf>>;

export async function compareRuns(
  services: Services,
  first: RunRow,
  second: RunRow,
  maySee: Sight,
): Promise<Comparison> {
  const [a, b] = [await sideOf(services, first, maySee), await sideOf(services, second, maySee)];
  requireAlike(a, b);
  const changes = [...a.means].map(([task_index, before]) => ({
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
    ...{ a: a.summary, b: b.summary, tasks: changes.length },
    difference: mean(differences),
    interval: studentInterval(differences, [-span, span]),
    gained: largestFirst.filter((change) => change.b > change.a),
    lost: largestFirst.filter((change) => change.b < change.a),
  };
}

async function sideOf(services: Services, run: RunRow, maySee: Sight) {
  const [spec, report] = [specOf(run), await reportOf(services, run, maySee)];
  if (!report || !isScoredEvaluation(spec))
    throw new TrainplaneError(
      'not_comparable',
      `${run.id} is no evaluation that was scored here. Name two runs of "tp eval".`,
    );
  const { score, interval, held_out, samples, complete_with: command } = report;
  if (score === null || !interval) {
    const advice = command ? `Complete it with "${command}".` : 'Wait for it to end.';
    throw new TrainplaneError(
      'not_comparable',
      `${run.id} has no score, as some of its attempts have no reward. ${advice}`,
    );
  }
  const attempts = await countedAttempts(services.db, run.id, samples);
  return {
    summary: { run_id: run.id, score, interval, held_out, samples },
    report,
    environment: spec.environment,
    // Sorted, so that the same rewards in another order give the very same mean.
    means: new Map(
      [...rewardsByTask(attempts)].map(([index, rewards]) => [index, mean(rewards.sort((x, y) => x - y))]),
    ),
    ids: new Map(attempts.map(({ task_index, task_id }) => [task_index, task_id])),
  };
}

function requireAlike(a: Side, b: Side): void {
  const aspects: Record<string, (side: Side) => unknown> = {
    tasks: ({ environment }) => environment.tasks_digest,
    verifiers: ({ environment }) => (environment.rubric ? 'rubric' : environment.serving.verifier),
    rubrics: ({ environment }) => environment.rubric?.digest,
    judges: ({ report }) => report.judge_model,
    'plugin code or files': ({ environment }) => environment.archive_digest,
    'tools or step limits': ({ environment: { serving } }) => [serving.tools, serving.max_steps],
  };
  const [unlike] = Object.entries(aspects).find(([, of]) => !isDeepStrictEqual(of(a), of(b))) ?? [];
  if (!unlike) return;
  const [one, other] = [a, b].map(({ summary, report }) => `${summary.run_id} (${report.environment})`);
  const advice = ['tasks', 'tools or step limits'].includes(unlike)
    ? 'Evaluate both on one version.'
    : `Score both alike, as with "tp job rescore ${a.summary.run_id} --environment ${b.report.environment}".`;
  throw new TrainplaneError(
    'not_comparable',
    `${one} and ${other} have different ${unlike}, so their difference would not be the models'. ${advice}`,
  );
}
