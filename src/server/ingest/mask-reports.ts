import type { Report } from '../../contract/api/ingest.ts';
import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import { Masker } from '../../text/masker.ts';

/**
 * Scripts report their whole argparse namespace, keys included. The runner never sees these, so it cannot mask them.
 * Masking is done on parsed values, since JSON has many ways to spell one string.
 */
export function maskReports(records: Report[], secrets: string[]): Report[] {
  if (secrets.length === 0) return records;
  const masker = new Masker();
  masker.add(secrets);
  return records.map((record) => {
    if (record.type === 'hparams') return { ...record, values: masked(record.values, masker) as JsonObject };
    return record.type === 'sample' ? { ...record, sample: masked(record.sample, masker) } : record;
  });
}

function masked(value: unknown, masker: Masker): unknown {
  if (typeof value === 'string') return masker.mask(value);
  if (Array.isArray(value)) return value.map((item) => masked(item, masker));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [masker.mask(key), masked(item, masker)]));
}
