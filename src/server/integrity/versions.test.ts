import { expect, test } from 'vitest';
import type { ArtifactRow } from '../db/tables.ts';
import { bySplit } from './versions.ts';

test('versions with the same training tasks are searched apart if their served files differ', () => {
  const details = JSON.stringify({ tasks_digests: { train: 't', eval: 'e' } });
  const rows = ['a', 'b', 'a'].map(
    (train, at) =>
      ({ version: `${at}`, created_at: `${at}`, details, archives: JSON.stringify({ train }) }) as ArtifactRow,
  );
  const grouped = (split: 'train' | 'eval') => bySplit(rows, split).map((group) => group.map(({ version }) => version));
  expect(grouped('train')).toEqual([['0', '2'], ['1']]);
  expect(grouped('eval')).toEqual([['0', '1', '2']]);
});
