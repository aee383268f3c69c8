import { expect, test } from 'vitest';
import { fixture } from '../../../test/support/files.ts';
import { rowFormatOf } from '../row-formats.ts';
import { chosenFiles } from './data-files.ts';

/** python/tests/_methods/test_data_files.py holds the job to the same cases. */
const CASES: { files: string[]; pattern?: string; chosen?: string[]; refusal?: string }[] = JSON.parse(
  fixture('data-files.json'),
);

test.for(CASES)('of $files, with data_files $pattern', ({ files, pattern, chosen, refusal }) => {
  const all = files.filter(rowFormatOf).map((path) => ({ path, ref: 'rows' }));
  const choose = () => chosenFiles(all, ['rows'], pattern).map(({ path }) => path);
  if (refusal) expect(choose).toThrow(refusal);
  else expect(choose()).toEqual(chosen);
});
