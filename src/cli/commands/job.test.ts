import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

test('the job commands load no schema library, which would add a third to the time of "tp job ls"', async () => {
  const entry = join(import.meta.dirname, 'job.ts');
  const options = {
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
  } as const;
  const { metafile } = await build({ ...options, entryPoints: [entry] });
  const loaded = new Set(Object.values(metafile.outputs).flatMap(({ entryPoint }) => entryPoint ?? []));
  for (const file of loaded)
    for (const { kind, path } of metafile.inputs[file]?.imports ?? [])
      if (kind === 'import-statement') loaded.add(path);
  expect([loaded.has('commander'), loaded.has('zod'), loaded.has('yaml')]).toEqual([true, false, false]);
});
