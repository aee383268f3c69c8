import { join } from 'node:path';
import { packFiles } from '../../archives/archive.ts';
import type { FromRun, FromRunRequest, PublishedFromRun } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { requireUsableDatasetName } from '../../contract/job-environment.ts';
import { type LeftOut, leftOutText } from '../../contract/left-out.ts';
import { formatCount, KIB, MAX_PUSH_BYTES, MAX_ROW_CHARACTERS } from '../../contract/limits.ts';
import { isFinal } from '../../contract/run-state.ts';
import { digestOfFiles, saveStream } from '../../files/digest.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import { requireActsFor } from '../accounts/groups.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow, UserRow } from '../db/tables.ts';
import { requireRun } from '../records/queries.ts';
import { everyVersionOf } from '../registry/artifacts.ts';
import { requireNameNotTransferred } from '../registry/former-names.ts';
import { publish, requireSameProducer } from '../registry/publish.ts';
import type { Services } from '../services/services.ts';
import { DOUBTS, type Doubt } from './conversation.ts';
import { lineOf, ROW_MAKERS, type Row } from './formats.ts';
import { Rollouts } from './rollouts.ts';
import { type Order, selectionOf } from './selection.ts';

const FILE = 'train.jsonl';
const WRITE_CHARACTERS = 256 * KIB;

/** What has been written. */
class Tally {
  rows = 0;
  episodes = 0;
  desirable = 0;
  readonly doubted = new Map<Doubt, number>();
  lowest = Number.POSITIVE_INFINITY;
  highest = Number.NEGATIVE_INFINITY;

  add({ columns, sources }: Row): void {
    const rewards = sources.map(({ reward }) => reward);
    this.rows += 1;
    this.episodes += sources.length;
    if (columns.label === true) this.desirable += 1;
    for (const doubt of Object.keys(DOUBTS) as Doubt[])
      if (sources.some(({ doubts }) => doubts[doubt])) this.doubted.set(doubt, (this.doubted.get(doubt) ?? 0) + 1);
    this.lowest = Math.min(this.lowest, ...rewards);
    this.highest = Math.max(this.highest, ...rewards);
  }
}

/** Writes a run's episodes as rows, and publishes them as a push would, with the run as their lineage. */
export async function publishFromRun(services: Services, user: UserRow, order: Order): Promise<PublishedFromRun> {
  const { db, home } = services;
  const { runId, filters, request, signal } = order;
  const { name, version, format } = request;
  const run = await requireRun(db, user, runId);
  const rollouts = new Rollouts(db, await selectionOf(db, user, run, order));
  const dataset = { kind: 'dataset', owner: await requireActsFor(db, user.name, request.owner), name } as const;
  // Publishing checks these again, but only after all the work.
  await requireNameNotTransferred(db, dataset);
  requireUsableDatasetName(name);
  const taken = (await everyVersionOf(db, dataset)).find((row) => row.version === version);
  if (taken) requireSameProducer(taken, runId);
  const threshold = await thresholdOf(request, rollouts);

  return withTemporaryFolder(home.incoming, async (dir) => {
    const [tally, { leftOut }] = [new Tally(), rollouts];
    const chunks = chunksOf(ROW_MAKERS[format](rollouts, threshold), request.limit, tally, leftOut);
    await saveStream(chunks, join(dir, FILE), MAX_PUSH_BYTES.dataset);
    const episodes = Object.values(leftOut).reduce((sum, count) => sum + count, tally.episodes);
    if (tally.rows === 0) throw noRows(run, order, leftOut);
    const labels = threshold === undefined ? {} : { threshold, desirable: tally.desirable };
    const fromRun: FromRun = { format, rows: tally.rows, episodes, left_out: leftOut, ...labels, filters };
    const digest = await digestOfFiles(dir, [FILE]);
    signal.throwIfAborted();
    const publication = { ...dataset, version, member: user.name, producedBy: runId, fromRun };
    const pushed = await publish(services, publication, { stream: packFiles(dir, [FILE]), digest });
    return { ...pushed, ...fromRun, warnings: [...pushed.warnings, ...warningsOf(run, order, tally)] };
  });
}

async function thresholdOf({ format, threshold }: FromRunRequest, rollouts: Rollouts): Promise<number | undefined> {
  if (format !== 'kto' && threshold !== undefined)
    throw new TrainplaneError('invalid_input', '--threshold is for --format kto. To filter, use --min-reward.');
  if (format !== 'kto' || threshold !== undefined) return threshold;
  const rewards = await rollouts.rewards(3);
  if (rewards.length === 0) return undefined;
  if (rewards.length === 2) return Math.max(...rewards);
  const found =
    rewards.length === 1 ? `are all ${rewards[0]}` : `have more than two values, such as ${rewards.join(', ')}`;
  throw new TrainplaneError(
    'invalid_input',
    `KTO labels each rollout good or bad, and the rewards ${found}. Give the lowest good one with --threshold.`,
  );
}

async function* chunksOf(
  rows: AsyncIterable<Row>,
  limit: number | undefined,
  tally: Tally,
  leftOut: LeftOut,
): AsyncGenerator<Buffer> {
  let pending = '';
  for await (const row of rows) {
    const line = lineOf(row);
    // The search for held-out tasks would stop at a longer row.
    if (line.length > MAX_ROW_CHARACTERS) {
      leftOut.too_large += row.sources.length;
      continue;
    }
    tally.add(row);
    pending += line;
    if (tally.rows === limit) break;
    if (pending.length < WRITE_CHARACTERS) continue;
    yield Buffer.from(pending);
    pending = '';
  }
  yield Buffer.from(pending);
}

function noRows(run: RunRow, { filters }: Order, leftOut: LeftOut): TrainplaneError {
  const refuse = (why: string) => new TrainplaneError('invalid_input', `${run.id} gives no rows. ${why}`);
  const reasons = leftOutText(leftOut);
  const isFiltered = Object.keys(filters).length > 0;
  if (!reasons && isFiltered) return refuse('No episode matches the filters. Try them with "tp job samples".');
  if (!reasons) return refuse(isFinal(run.state) ? 'It has no episodes. Name another run.' : 'Wait for its episodes.');
  const advice = [
    leftOut.unpaired > 0 && 'A pair needs two rewards on one task: play each task more often, or use --format kto.',
    leftOut.cut_off > 0 && 'Add --keep-cut-off to take those that were cut off.',
    isFiltered && 'Fewer filters may leave more.',
  ].filter(Boolean);
  const which = isFiltered ? 'that matches the filters ' : '';
  return refuse(`Every episode ${which}is left out: ${reasons}. ${advice.join(' ') || 'Name another run.'}`);
}

function warningsOf(run: RunRow, { filters, request }: Order, tally: Tally): string[] {
  const { rows, desirable, doubted, lowest, highest } = tally;
  const earlier = specOf(run).lineage.resumed_from;
  return [
    !isFinal(run.state) && `${run.id} is ${run.state}, so the dataset has only the episodes that were stored by now.`,
    earlier.length > 0 &&
      `${run.id} went on from ${earlier.join(', ')}. Each run keeps its own episodes: make a dataset of each, and train on them together.`,
    request.format === 'sft' &&
      lowest < highest &&
      filters.min_reward === undefined &&
      `the rows have rewards from ${lowest} to ${highest}, and SFT imitates them all. --min-reward keeps only the better ones.`,
    request.format === 'kto' &&
      (desirable === 0 || desirable === rows) &&
      `every row is labelled ${desirable > 0}. KTO learns best from both labels, so check --threshold.`,
    ...Array.from(doubted, ([doubt, count]) => `${formatCount(count)} of the rows ${DOUBTS[doubt]}`),
  ].filter((warning) => typeof warning === 'string');
}
