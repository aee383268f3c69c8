// Keeps the series' buckets up to date, in the transaction that stores what they sum up.

import type { SeriesId } from '../../contract/api/browsing.ts';
import type { NumberedEpisode } from '../../contract/episode.ts';
import { rewardSeriesName } from '../../contract/reward-series.ts';
import { insertRows } from '../db/insert-rows.ts';
import type { Db, Tables, Tally } from '../db/tables.ts';
import { storableText } from '../db/text.ts';
import { listSeries } from './read.ts';
import { combine, retractionOf, tallyOf, widthsOf } from './tally.ts';

type Point = Pick<Tables['metric_points'], 'metric' | 'step' | 'value'>;
type Bucket = Tally & { width: number; bucket: number };

/** What a batch adds to one series. Entries share a bucket if their positions, divided by its width, round down alike. */
class Addition {
  readonly id: SeriesId;
  readonly #widths: number[];
  readonly #finest = new Map<number, Tally>();

  constructor(id: SeriesId) {
    this.id = id;
    this.#widths = widthsOf(id);
  }

  add(position: number, tally: Tally): void {
    addTo(this.#finest, Math.floor(position / (this.#widths[0] ?? 1)), tally);
  }

  /** Each width is summed up from the one before. */
  *buckets(): Generator<Bucket> {
    let tallies = this.#finest;
    for (const [level, width] of this.#widths.entries()) {
      const wider = new Map<number, Tally>();
      for (const [bucket, tally] of tallies) {
        yield { width, bucket, ...tally };
        addTo(wider, Math.floor((bucket * width) / (this.#widths[level + 1] ?? width)), tally);
      }
      tallies = wider;
    }
  }
}

/** A metric's steps may be fractions, far apart or out of order, so its points are bucketed in order of arrival. */
export async function recordMetrics(tx: Db, runId: string, points: Point[]): Promise<void> {
  if (points.length === 0) return;
  const stored = await listSeries(tx, runId, ['metric']);
  const lengths = new Map(stored.map(({ name, count, gaps }) => [name, count + gaps]));
  const additions = new Map<string, Addition>();
  for (const { metric: name, step, value } of points) {
    const addition = additions.get(name) ?? new Addition({ kind: 'metric', name });
    const position = lengths.get(name) ?? 0;
    addition.add(position, tallyOf(step, value));
    additions.set(name, addition);
    lengths.set(name, position + 1);
  }
  await store(tx, runId, [...additions.values()]);
}

/** Rewards are bucketed by step, so that a step's mean is over exactly that step's episodes. `environment` is one of a mix. */
export async function recordRewards(
  tx: Db,
  runId: string,
  added: NumberedEpisode[],
  removed: NumberedEpisode[],
  environment?: string,
): Promise<void> {
  const series = (by: string) => new Addition({ kind: 'reward', name: rewardSeriesName(by, environment) });
  const [byEpisode, byStep, byValidation] = [series('episode'), series('step'), series('validation')];
  const count = (episodes: NumberedEpisode[], tally: typeof tallyOf) => {
    for (const { seq, episode } of episodes) {
      const { status, train_step: step, validation, reward } = episode;
      if (status === 'abandoned') continue;
      if (!validation) byEpisode.add(seq, tally(seq, reward));
      if (step !== undefined) (validation ? byValidation : byStep).add(step, tally(step, reward));
    }
  };
  count(removed, retractionOf);
  count(added, tallyOf);
  await store(tx, runId, [byEpisode, byStep, byValidation]);
}

/**
 * The series of each component among `components`, and of the reward in each group of tasks. An episode is in those by
 * episode only if it has no step, which halves their cost. An evaluation has its report instead.
 */
export async function recordBreakdowns(
  tx: Db,
  runId: string,
  { added, removed = [] }: { added: NumberedEpisode[]; removed?: NumberedEpisode[] },
  components: Set<string>,
  environment?: string,
): Promise<void> {
  const additions = new Map<string, Addition>();
  const count = ({ seq, episode }: NumberedEpisode, tally: typeof tallyOf) => {
    const { status, attempt, train_step: step, validation, reward, task_group } = episode;
    if (status === 'abandoned' || attempt !== undefined || (validation && step === undefined)) return;
    const by = validation ? 'validation' : step === undefined ? 'episode' : 'step';
    const add = (kind: SeriesId['kind'], label: string, value: number | null) => {
      // One statement may not write a row twice, so names that would be stored alike are one series.
      const name = rewardSeriesName(by, environment, storableText(label));
      const addition = additions.get(kind + name) ?? new Addition({ kind, name });
      addition.add(step ?? seq, tally(step ?? seq, value));
      additions.set(kind + name, addition);
    };
    if (task_group !== undefined) add('group', task_group, reward);
    for (const [name, value] of Object.entries((status === 'scored' && episode.components) || {}))
      if (components.has(name)) add('component', name, value);
  };
  for (const episode of removed) count(episode, retractionOf);
  for (const episode of added) count(episode, tallyOf);
  await store(tx, runId, [...additions.values()]);
}

function addTo(tallies: Map<number, Tally>, bucket: number, tally: Tally): void {
  tallies.set(bucket, combine(tallies.get(bucket), tally));
}

const summed = (column: keyof Tally) => `${column} = series_buckets.${column} + excluded.${column}`;

/** The two databases have no `least` or `greatest` in common. */
function extreme(column: keyof Tally, beats: '<' | '>'): string {
  const [stored, added] = [`series_buckets.${column}`, `excluded.${column}`];
  return `${column} = case when ${stored} is null or ${added} ${beats} ${stored} then ${added} else ${stored} end`;
}

const ADD_TO_STORED = `on conflict (run_id, width, kind, name, bucket) do update set
  ${summed('counted')}, ${summed('gaps')}, ${summed('total')},
  ${extreme('first_step', '<')}, ${extreme('last_step', '>')}, ${extreme('low', '<')}, ${extreme('high', '>')}`;

function store(tx: Db, runId: string, additions: Addition[]): Promise<void> {
  const rows: Tables['series_buckets'][] = [];
  for (const addition of additions) {
    const { kind, name } = addition.id;
    for (const bucket of addition.buckets()) rows.push({ run_id: runId, kind, name, ...bucket });
  }
  return insertRows(tx, 'series_buckets', rows, ADD_TO_STORED);
}
