// How each kind of stream becomes rows.

import * as z from 'zod';
import type { Report, StreamKind } from '../../contract/api/ingest.ts';
import { type JsonObject, parseJson, stringifyJson } from '../../contract/json.ts';
import { MAX_HPARAMS_CHARACTERS } from '../../contract/limits.ts';
import { formatBytes } from '../../text/sizes.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { appendRows, type NewRow } from '../records/numbered-rows.ts';
import { recordMetrics } from '../series/record.ts';
import { cutIntoChunks } from './log-chunks.ts';
import { maskReports } from './mask-reports.ts';
import { alertDropped, readRecords } from './read-records.ts';
import { parseReport, storableName, withinLimits } from './report-limits.ts';
import { storeAlerts } from './store-alerts.ts';
import { storeEpisodes } from './store-episodes.ts';

/** `secrets` gives the values to mask in what a job sent directly. The runner masks the other streams itself. */
type Store = (tx: Db, run: RunRow, lines: string[], secrets: () => Promise<string[]>) => Promise<void>;

const logText = z.string();

const storeLogs: Store = async (tx, run, lines) => {
  const texts = await readRecords(tx, run, lines, (line) => logText.parse(parseJson(line)));
  await appendRows(tx, 'log_chunks', run.id, await cutIntoChunks(tx, run.id, texts.join('')));
};

const storeReports: Store = async (tx, run, lines, secrets) => {
  const parsed = await readRecords(tx, run, lines, parseReport);
  // Most batches hold only metrics, and are spared the query for secrets.
  const records = parsed.every(({ type }) => type === 'metrics') ? parsed : maskReports(parsed, await secrets());
  await storeRecords(tx, run, await withinLimits(tx, run, records));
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
  await appendRows(tx, 'metric_points', run.id, points);
  await recordMetrics(tx, run.id, points);
  await appendRows(tx, 'samples', run.id, samples);
  if (!hparams) return;
  const text = stringifyJson(hparams);
  if (text.length > MAX_HPARAMS_CHARACTERS)
    return alertDropped(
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
  alerts: storeAlerts,
  hardware: async (tx, run, lines) => storeRecords(tx, run, await readRecords(tx, run, lines, parseReport)),
  'sandbox-faults': countSandboxFaults,
  reports: storeReports,
};
