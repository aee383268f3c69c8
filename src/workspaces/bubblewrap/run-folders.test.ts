import { readdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { withTemporaryFolder } from '../../files/trees.ts';
import { bubblewrap } from './definition.ts';
import { makeRunFolder } from './run-folders.ts';

test("an ended run's folders go while the process that made them still lives, and no other run's do", () =>
  withTemporaryFolder(tmpdir(), async (dir) => {
    const runs = join(dir, 'runs');
    for (const _ of ['one environment', 'another']) writeFileSync(join(await makeRunFolder(runs, 'run-1'), 'file'), '');
    const other = await makeRunFolder(runs, 'run-12');
    await bubblewrap.sweep?.({ kind: 'bubblewrap', dir }, 'run-1');
    expect(readdirSync(runs)).toEqual([basename(other)]);
  }));
