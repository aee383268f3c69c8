import { endOfString } from '../../contract/json-shape.ts';
import { Masker } from '../../text/masker.ts';
import { storedSecretsOf } from '../accounts/secrets.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';

/** Scripts report their whole argparse namespace, keys included. The runner never sees these, so it cannot mask them. */
export async function maskReports(services: Services, run: RunRow, lines: string[]): Promise<string[]> {
  const isFreeText = (line: string) => !line.startsWith('{"type":"metrics"');
  if (!lines.some(isFreeText)) return lines;
  const masker = new Masker();
  masker.add([...(await storedSecretsOf(services, specOf(run))).values()]);
  return lines.map((line) => (isFreeText(line) ? maskStrings(line, masker) : line));
}

function maskStrings(json: string, masker: Masker): string {
  let [masked, copied] = ['', 0];
  for (let start = json.indexOf('"'); start >= 0; start = json.indexOf('"', copied)) {
    const end = endOfString(json, start) + 1;
    masked += json.slice(copied, start) + masker.mask(json.slice(start, end));
    copied = end;
  }
  return masked + json.slice(copied);
}
