// Keeps what a job reports within its run's limits. The excess is dropped with an alert, and never refused, since a
// refusal would stop its stream for good.

import { LRUCache } from 'lru-cache';
import { type Alert, type Report, report } from '../../contract/api/ingest.ts';
import { isJsonObject, parseJson, stringifyJson } from '../../contract/json.ts';
import { shapeProblem } from '../../contract/json-shape.ts';
import {
  formatCount,
  MAX_METRIC_NAME_CHARACTERS,
  MAX_METRIC_NAMES,
  MAX_METRICS_CALL_CHARACTERS,
  REPORTED_ROW_BYTES,
  type RunLimits,
} from '../../contract/limits.ts';
import { formatBytes } from '../../text/sizes.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { storableText } from '../db/text.ts';
import { alertOnce } from '../records/numbered-rows.ts';
import { listSeries } from '../series/read.ts';
import { PastLimit } from './read-records.ts';

/** Every batch needs its run's limits, and checking a whole spec costs more than storing a small batch. */
const limitsBySpec = new LRUCache<string, RunLimits>({ max: 256 });

const TOO_MANY_NAMES: Alert = {
  code: 'metric_names_limit',
  message:
    `The job has reported over ${formatCount(MAX_METRIC_NAMES)} metric names, and new ones are not stored. ` +
    'Keep steps and ids out of the names.',
};

/** Throws `PastLimit` for a record that is too large or too deep, and another error for one that is malformed. */
export function parseReport(line: string): Report {
  const problem = shapeProblem(line);
  if (problem) throw new PastLimit(problem);
  const record = parseJson(line);
  if (line.length > MAX_METRICS_CALL_CHARACTERS && isJsonObject(record) && record.type === 'metrics')
    throw new PastLimit(`has over ${formatBytes(MAX_METRICS_CALL_CHARACTERS)} of metrics. Report fewer in one call.`);
  return report.parse(record);
}

/** Charges the run for the records, and gives those that fit. The run gets an alert for each limit that it reaches. */
export async function withinLimits(tx: Db, run: RunRow, records: Report[]): Promise<Report[]> {
  const limits = limitsOf(run);
  const used = { metric_bytes: run.metric_bytes, sample_bytes: run.sample_bytes };
  const names = new Set<string>();
  const kept = records.filter((record) => {
    if (record.type === 'hparams') return true;
    if (record.type === 'sample') {
      used.sample_bytes += REPORTED_ROW_BYTES + Buffer.byteLength(stringifyJson(record.sample ?? null));
      return used.sample_bytes <= limits.sample_bytes;
    }
    for (const name in record.values) {
      used.metric_bytes += REPORTED_ROW_BYTES + name.length;
      if (used.metric_bytes <= limits.metric_bytes) names.add(name);
    }
    return used.metric_bytes <= limits.metric_bytes;
  });
  for (const kind of ['metric', 'sample'] as const) {
    const key = `${kind}_bytes` as const;
    if (run[key] <= limits[key] && used[key] > limits[key])
      await alertOnce(tx, run.id, limitReached(kind, limits[key]));
  }

  // Counting a run's names costs a query, so that waits until they could be too many.
  let metric_names_bound = run.metric_names_bound + names.size;
  if (names.size > 0 && metric_names_bound > MAX_METRIC_NAMES) {
    const { count, hasDropped } = await dropExcessNames(tx, run, kept);
    metric_names_bound = count;
    if (hasDropped) await alertOnce(tx, run.id, TOO_MANY_NAMES);
  }
  await tx
    .updateTable('runs')
    .set({ ...used, metric_names_bound })
    .where('id', '=', run.id)
    .execute();
  return kept;
}

/** The types of record that the run stores no more of, so that its SDK can stop spooling them. */
export function fullTypesOf(run: RunRow): Report['type'][] {
  const limits = limitsOf(run);
  return [
    ...(run.metric_bytes > limits.metric_bytes ? (['metrics'] as const) : []),
    ...(run.sample_bytes > limits.sample_bytes ? (['sample'] as const) : []),
  ];
}

export function storableName(metric: string): string {
  return storableText(metric.slice(0, MAX_METRIC_NAME_CHARACTERS));
}

function limitsOf(run: RunRow): RunLimits {
  const limits = limitsBySpec.get(run.spec) ?? specOf(run).supervision.limits;
  limitsBySpec.set(run.spec, limits);
  return limits;
}

async function dropExcessNames(
  tx: Db,
  run: RunRow,
  records: Report[],
): Promise<{ count: number; hasDropped: boolean }> {
  const known = new Set((await listSeries(tx, run.id, ['metric'])).map(({ name }) => name));
  let hasDropped = false;
  for (const record of records) {
    if (record.type !== 'metrics') continue;
    for (const name in record.values) {
      if (known.size < MAX_METRIC_NAMES) known.add(storableName(name));
      if (known.has(storableName(name))) continue;
      delete record.values[name];
      hasDropped = true;
    }
  }
  return { count: known.size, hasDropped };
}

function limitReached(kind: 'metric' | 'sample', limit: number): Alert {
  return {
    code: `${kind}_limit`,
    message:
      `The job's ${kind}s have reached their limit of ${formatBytes(limit)}, and later ones are not stored. ` +
      `Report less often, or ask an administrator to raise ${kind}_limit.`,
  };
}
