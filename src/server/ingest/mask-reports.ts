import { Masker } from '../../contract/masker.ts';
import { storedSecretsOf } from '../accounts/secrets.ts';
import type { RunRow } from '../db/tables.ts';
import { specOf } from '../runs/spec.ts';
import type { Services } from '../services.ts';

const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"?/g;

/** Scripts report their whole argparse namespace, keys included. The runner never sees these, so it cannot mask them. */
export async function maskReports(services: Services, run: RunRow, lines: string[]): Promise<string[]> {
  const isFreeText = (line: string) => !line.startsWith('{"type":"metrics"');
  if (!lines.some(isFreeText)) return lines;
  const masker = new Masker();
  masker.add([...(await storedSecretsOf(services, specOf(run))).values()]);
  return lines.map((line) => (isFreeText(line) ? line.replace(JSON_STRING, (text) => masker.mask(text)) : line));
}
