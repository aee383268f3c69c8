// How each kind of stream becomes rows.

import type { Insertable } from 'kysely';
import * as z from 'zod';
import { alert, type Report, report, type StreamKind } from '../../contract/api/ingest.ts';
import { episodeSchema } from '../../contract/episode.ts';
import { type JsonObject, parseJson, stringifyJson } from '../../contract/json.ts';
import { MAX_HPARAMS_CHARACTERS } from '../../contract/limits.ts';
import { formatBytes } from '../../files/sizes.ts';
import type { Db, RunRow, Tables } from '../db/tables.ts';
import { recordMetrics, recordRewards } from '../runs/series/record.ts';
import { cutIntoChunks } from './log-chunks.ts';
import { excessOfReport, storableName, withinLimits } from './report-limits.ts';

type Store = (tx: Db, run: RunRow, lines: string[]) => Promise<void>;
type Numbered = 'log_chunks' | 'episodes' | 'alerts' | 'metric_points' | 'samples';
type NewRow<Table extends Numbered> = Omit<Tables[Table], 'run_id' | 'seq'>;

/** Well under both databases' limits on parameters. */
const ROWS_PER_INSERT = 500;
const MAX_ALERTS = 200;

const storeLogs: Store = async (tx, run, lines) => {
  // PostgreSQL's text cannot hold a NUL.
  const content = (await readable(tx, run, lines, z.string())).join('').replaceAll('\0', '\uFFFD');
  await append(tx, 'log_chunks', run, await cutIntoChunks(tx, run.id, content));
};

const storeEpisodes: Store = async (tx, run, lines) => {
  const episodes = await readable(tx, run, lines, episodeSchema);
  const rows = episodes.map((episode): NewRow<'episodes'> => {
    const { episode_id, status, task_index, attempt = null, group = null, train_step = null, reward } = episode;
    const task_id = episode.task_id.replaceAll('\0', '\uFFFD');
    return {
      ...{ episode_id, status, task_index, task_id, attempt, group_id: group, train_step, reward },
      finished: episode.finished && !episode.truncated ? 1 : 0,
      fault: episode.fault?.source ?? null,
      record: stringifyJson(episode),
    };
  });
  const last = await lastSeq(tx, 'episodes', run);
  await append(tx, 'episodes', run, rows);
  await recordRewards(
    tx,
    run.id,
    episodes.map((episode, index) => ({ ...episode, seq: last + index + 1 })),
  );
  const totals = { scored: run.scored, faulted: run.faulted, abandoned: run.abandoned, reward_sum: run.reward_sum };
  const faults = JSON.parse(run.faults);
  for (const { status, reward, fault } of episodes) {
    if (fault) faults[fault.source] = (faults[fault.source] ?? 0) + 1;
    totals[status] += 1;
    totals.reward_sum += reward ?? 0;
  }
  await tx
    .updateTable('runs')
    .set({ ...totals, faults: JSON.stringify(faults) })
    .where('id', '=', run.id)
    .execute();
};

const storeReports: Store = async (tx, run, lines) => {
  const { records, alerts } = await withinLimits(tx, run, await readable(tx, run, lines, report, excessOfReport));
  await append(tx, 'alerts', run, alerts);
  await storeRecords(tx, run, records);
};

async function storeRecords(tx: Db, run: RunRow, records: Report[]): Promise<void> {
  const points: NewRow<'metric_points'>[] = [];
  const samples: NewRow<'samples'>[] = [];
  let hparams: JsonObject | undefined;
  for (const record of records) {
    if (record.type === 'sample') samples.push({ step: record.step, sample: stringifyJson(record.sample ?? null) });
    if (record.type === 'hparams')
      hparams = { ...(hparams ?? (parseJson(run.hparams) as JsonObject)), ...record.values };
    if (record.type !== 'metrics') continue;
    for (const [metric, value] of Object.entries(record.values)) {
      const stored = typeof value === 'number' ? { value, non_finite: null } : { value: null, non_finite: value };
      points.push({ metric: storableName(metric), step: record.step, at: record.time, ...stored });
    }
  }
  await append(tx, 'metric_points', run, points);
  await recordMetrics(tx, run.id, points);
  await append(tx, 'samples', run, samples);
  if (!hparams) return;
  const text = stringifyJson(hparams);
  if (text.length > MAX_HPARAMS_CHARACTERS)
    return complain(
      tx,
      run,
      `The hyperparameters are over ${formatBytes(MAX_HPARAMS_CHARACTERS)}, and the latest were not stored.`,
    );
  await tx.updateTable('runs').set({ hparams: text }).where('id', '=', run.id).execute();
}

const countSandboxFaults: Store = async (tx, run, lines) => {
  const total = run.sandbox_faults + lines.filter(Boolean).length;
  await tx.updateTable('runs').set({ sandbox_faults: total }).where('id', '=', run.id).execute();
};

export const STORES: Record<StreamKind, Store> = {
  logs: storeLogs,
  episodes: storeEpisodes,
  alerts: async (tx, run, lines) => append(tx, 'alerts', run, await readable(tx, run, lines, alert)),
  hardware: async (tx, run, lines) => storeRecords(tx, run, await readable(tx, run, lines, report)),
  'sandbox-faults': countSandboxFaults,
  reports: storeReports,
};

/** Refusing a batch for one bad line would stop its stream for good, so such lines are counted in an alert. */
async function readable<Schema extends z.ZodType>(
  tx: Db,
  run: RunRow,
  lines: string[],
  schema: Schema,
  excessOf?: (line: string) => string | undefined,
): Promise<z.output<Schema>[]> {
  const records: z.output<Schema>[] = [];
  let unreadable = 0;
  for (const line of lines.filter(Boolean)) {
    const excess = excessOf?.(line);
    if (excess) await complain(tx, run, `A record was not stored, as it ${excess}`);
    try {
      if (!excess) records.push(schema.parse(parseJson(line)));
    } catch {
      unreadable += 1;
    }
  }
  if (unreadable > 0)
    await complain(tx, run, `${unreadable} records were cut short or malformed, and were not stored.`);
  return records;
}

async function complain(tx: Db, run: RunRow, message: string): Promise<void> {
  if ((await lastSeq(tx, 'alerts', run)) < MAX_ALERTS)
    await append(tx, 'alerts', run, [{ code: 'records_dropped', message }]);
}

async function append<Table extends Numbered>(tx: Db, table: Table, run: RunRow, rows: NewRow<Table>[]): Promise<void> {
  if (rows.length === 0) return;
  const last = await lastSeq(tx, table, run);
  const numbered = rows.map(
    (row, index) => ({ ...row, run_id: run.id, seq: last + index + 1 }) as Insertable<Tables[Numbered]>,
  );
  for (let start = 0; start < numbered.length; start += ROWS_PER_INSERT) {
    await tx
      .insertInto(table as Numbered)
      .values(numbered.slice(start, start + ROWS_PER_INSERT))
      .execute();
  }
}

async function lastSeq(tx: Db, table: Numbered, run: RunRow): Promise<number> {
  const last = await tx
    .selectFrom(table)
    .select('seq')
    .where('run_id', '=', run.id)
    .orderBy('seq', 'desc')
    .limit(1)
    .executeTakeFirst();
  return last?.seq ?? 0;
}
