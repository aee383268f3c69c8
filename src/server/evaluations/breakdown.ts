// A complete evaluation's score by component and by group of tasks.
import { readPages } from '../../client/pages.ts';
import type { Measurement } from '../../contract/api/evaluations.ts';
import type { PageQuery } from '../../contract/api/runs.ts';
import type { Components } from '../../contract/components.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { ComponentTotals } from '../records/component-totals.ts';
import { finite } from '../records/exact-sum.ts';
import type { AttemptRow } from './attempts.ts';
import { clusteredInterval, mean, type Range, widened } from './statistics.ts';

const PAGE = 5000;
/** With values beyond this, all are scaled down, since their squares or their sum would overflow. */
const HUGE = 2 ** 480;

export type Breakdown = Pick<Measurement, 'components' | 'by_group'>;

/** For each name, the values of each task's attempts. */
type Clusters = Map<string, Map<number, number[]>>;

/** `attempts` are those that count, and all must be scored. `range` is the report's. */
export async function breakdownOf(db: Db, run: RunRow, attempts: AttemptRow[], range: Range): Promise<Breakdown> {
  const counted = new Set(attempts.map(({ seq }) => seq));
  // The run's limit on names holds here too, and its alert has said so.
  const names = new ComponentTotals(run.component_totals).names();
  const components: Clusters = new Map();
  const groups: Clusters = new Map();
  for await (const row of readPages((query) => page(db, run.id, query), PAGE)) {
    if (!counted.has(row.seq) || row.reward === null) continue;
    if (row.task_group !== null) add(groups, row.task_group, row.task_index, row.reward);
    for (const [name, value] of Object.entries(JSON.parse(row.components ?? '{}') as Components))
      if (names.has(name)) add(components, name, row.task_index, value);
  }
  return {
    components: eachOf(components, (byTask) => estimate(byTask, rangeOfComponent(byTask.flat()))),
    by_group: eachOf(groups, (byTask) => {
      const { mean: score, interval, tasks } = estimate(byTask, range);
      return { score, interval, tasks };
    }),
  };
}

/**
 * A component declares no range. It is taken to end at 0 and at 1, except on a side where a value lies beyond. There it
 * must not end at the furthest value, which would cut the interval short. Student's reaches under 7 times their spread.
 */
function rangeOfComponent(values: number[]): Range {
  const [low, high] = widened([Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY], values);
  const room = 7 * (high - low);
  return [low < 0 ? finite(low - room) : 0, high > 1 ? finite(high + room) : 1];
}

function estimate(byTask: number[][], [low, high]: Range) {
  const scale = Math.max(-low, high) > HUGE ? 2 ** 544 : 1;
  const scaled = byTask.map((values) => values.map((value) => value / scale));
  const [from, to] = clusteredInterval(scaled, [low / scale, high / scale]);
  return {
    mean: finite(mean(scaled.map(mean)) * scale),
    interval: [finite(from * scale), finite(to * scale)] as Range,
    tasks: byTask.length,
    attempts: byTask.reduce((sum, { length }) => sum + length, 0),
  };
}

function add(clusters: Clusters, name: string, task: number, value: number): void {
  const byTask = clusters.get(name) ?? new Map<number, number[]>();
  byTask.get(task)?.push(value) ?? byTask.set(task, [value]);
  clusters.set(name, byTask);
}

/** In order of name and of task, so that the order in which attempts ended changes nothing. */
function eachOf<Result>(clusters: Clusters, summarise: (byTask: number[][]) => Result): Record<string, Result> {
  const inOrder = (byTask: Map<number, number[]>) => [...byTask].sort(([a], [b]) => a - b).map(([, values]) => values);
  const sorted = [...clusters].sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(sorted.map(([name, byTask]) => [name, summarise(inOrder(byTask))]));
}

function page(db: Db, runId: string, { after, limit }: PageQuery) {
  return db
    .selectFrom('episodes')
    .select(['seq', 'task_index', 'reward', 'task_group', 'components'])
    .where('run_id', '=', runId)
    .where('seq', '>', after)
    .where((row) => row.or([row('task_group', 'is not', null), row('components', 'is not', null)]))
    .orderBy('seq')
    .limit(limit)
    .execute();
}
