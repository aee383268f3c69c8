// How each kind of stream becomes rows.

import * as z from 'zod';
import { alert, type Report, report, type StreamKind } from '../../contract/api/ingest.ts';
import { type JsonObject, parseJson, stringifyJson } from '../../contract/json.ts';
import { MAX_HPARAMS_CHARACTERS } from '../../contract/limits.ts';
import { formatBytes } from '../../text/sizes.ts';
import { rowInserter } from '../db/insert-rows.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { withoutNul } from '../db/text.ts';
import { recordMetrics } from '../records/series/record.ts';
import { cutIntoChunks } from './log-chunks.ts';
import { append, complain, lastSeq, type NewRow, readable } from './records.ts';
import { excessOfReport, storableName, withinLimits } from './report-limits.ts';
import { storeEpisodes } from './store-episodes.ts';

type Store = (tx: Db, run: RunRow, lines: string[]) => Promise<void>;

const insertPoints = rowInserter('metric_points', ['run_id', 'seq', 'metric', 'step', 'value', 'non_finite', 'at']);

const storeLogs: Store = async (tx, run, lines) => {
  const content = withoutNul((await readable(tx, run, lines, z.string())).records.join(''));
  await append(tx, 'log_chunks', run, await cutIntoChunks(tx, run.id, content));
};

const storeReports: Store = async (tx, run, lines) => {
  const { records, alerts } = await withinLimits(
    tx,
    run,
    (await readable(tx, run, lines, report, excessOfReport)).records,
  );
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
      const isNumber = typeof value === 'number';
      const { step, time: at } = record;
      points.push({
        metric: storableName(metric),
        step,
        at,
        value: isNumber ? value : null,
        non_finite: isNumber ? null : value,
      });
    }
  }
  let seq = await lastSeq(tx, 'metric_points', run);
  await insertPoints(
    tx,
    points.map(({ metric, step, value, non_finite, at }) => [run.id, ++seq, metric, step, value, non_finite, at]),
  );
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
  alerts: async (tx, run, lines) => append(tx, 'alerts', run, (await readable(tx, run, lines, alert)).records),
  hardware: async (tx, run, lines) => storeRecords(tx, run, (await readable(tx, run, lines, report)).records),
  'sandbox-faults': countSandboxFaults,
  reports: storeReports,
};
