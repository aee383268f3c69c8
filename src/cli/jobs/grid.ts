import { isNode, isScalar, isSeq, parseDocument } from 'yaml';
import type { SweepRequest } from '../../contract/api/sweeps.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { ResolvedConfig } from '../../recipes/config.ts';
import { settingOf } from '../../recipes/extras.ts';

type Grid = SweepRequest['grid'];

/** config.yaml with these further `--set`s. Undefined if that is refused, which the server will say of the combination. */
export type TrySettings = (set: string[]) => ResolvedConfig | undefined;

/** Reads one `--set-grid`. Its values are split as a YAML list is, so a comma inside brackets or quotes stays in its value. */
export function readAxis(text: string, trySettings: TrySettings): Grid[number] {
  const [, key, spelt] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  const source = `[${spelt}]`;
  const { contents, errors } = parseDocument(source);
  const isList = errors.length === 0 && isSeq(contents) && contents.range[1] === source.length;
  if (!key || !isList || !contents.items.every(isNode))
    throw new TrainplaneError(
      'usage',
      `--set-grid ${text}: write key=a,b, as in learning_rate=1e-5,3e-5. Put quotes around a value that has a comma, a colon or a bracket.`,
    );
  const values = contents.items.map((item) => {
    const spelling = source.slice(item.range[0], item.range[1]).trim();
    if (!isScalar(item) || !item.type?.startsWith('QUOTE')) return spelling;
    // Some keys take their text as it is, quotes and all. Others need the quotes to keep "1" from being a number.
    const withQuotes = trySettings([`${key}=${spelling}`])?.values;
    const keepsQuotes = withQuotes && settingOf(key, withQuotes, []) === item.value;
    return keepsQuotes ? spelling : String(item.value);
  });
  return { key, values };
}

/** A misspelt key would make every run the same. */
export function warningsOf(grid: Grid, trySettings: TrySettings): string[] {
  return trySettings(grid.map(({ key, values }) => `${key}=${values[0]}`))?.warnings ?? [];
}
