import { readdirSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { downloadOutput } from '../../src/cli/jobs/download.ts';
import type { ApiClient } from '../../src/client/api-client.ts';
import type { Run } from '../../src/contract/api/runs.ts';
import { GIB } from '../../src/contract/limits.ts';
import { imageFolder } from '../../src/sandbox/image.ts';
import { BAD_ARCHIVES, gzippedRun } from '../support/archives.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { environmentFiles, folderOf } from '../support/files.ts';
import { reportedPeakMib, withReportedHeapOf } from '../support/machine/memory.ts';

const site = Deployment.forSuite();

async function refusedUnderCap(words: string[]): Promise<string> {
  const { code, stderr } = await site.tp(words, { env: withReportedHeapOf(200) });
  expect(code, stderr).toBe(2);
  expect(reportedPeakMib(stderr)).toBeLessThan(450);
  return stderr;
}

test('a manifest of a gigabyte is refused unread', async () => {
  const dir = site.folder(environmentFiles());
  truncateSync(join(dir, 'environment.yaml'), GIB);
  expect(await refusedUnderCap(['env', 'check', dir])).toContain('environment.yaml: this file is over 4 MiB');
});

test('a table row of nothing but commas is refused', async () => {
  const table = Buffer.concat([gzipSync(`prompt,answer\n${'a,1\n'.repeat(1000)}`), gzippedRun(',', 500)]);
  const dir = site.folder(environmentFiles({ tasks: { train: 'a.csv.gz' } }, { 'a.csv.gz': table }));
  expect(await refusedUnderCap(['env', 'check', dir])).toContain('a.csv.gz:1002: this row has over');
});

test.each(['a path that climbs out', 'a symbolic link', 'an extreme ratio'] as const)(
  'a backup with %s restores nothing',
  async (flaw) => {
    const outside = join(site.folder({ outside: 'kept' }), 'outside');
    const backup = join(site.folder({ backup: BAD_ARCHIVES[flaw].make(outside) }), 'backup');
    expect(await refusedUnderCap(['server', 'restore', backup])).toMatch(BAD_ARCHIVES[flaw].message);
    expect(readdirSync(site.home.incoming)).toEqual([]);
    expect(readFileSync(outside, 'utf8')).toBe('kept');
  },
);

test.each(['a path that climbs out', 'an absolute path', 'a hard link', 'an extreme ratio'] as const)(
  "a sandbox's image with %s is refused",
  async (flaw) => {
    const dir = folderOf({ outside: 'kept' });
    const image = join(folderOf({ image: BAD_ARCHIVES[flaw].make(join(dir, 'outside')) }), 'image');
    await expect(imageFolder(image, join(dir, 'cache'))).rejects.toThrow('cannot be unpacked');
    expect(readdirSync(dir, { recursive: true }).sort()).toEqual(['cache', 'outside']);
    expect(readFileSync(join(dir, 'outside'), 'utf8')).toBe('kept');
  },
);

const download = (dir: string, listing: object[]) => {
  const api = { outputFiles: async () => listing.map((file) => ({ ...file, size: 0 })) } as unknown as ApiClient;
  return downloadOutput(api, { run_id: 'r', out_dir: '/out' } as Run, { dir });
};

test('a download writes nothing that a listing places outside its folder, or inside a link', async () => {
  const dir = folderOf();
  const outward = [{ path: '../outside' }, { path: join(dir, 'absolute') }, { path: 'link', link: '../outside' }];
  expect((await download(join(dir, 'output'), outward)).files).toEqual([]);
  const links = [{ path: 'a/b/link', link: '../../c' }, { path: 'c/d' }, { path: 'a/b/link/e', link: '../../../c' }];
  await expect(download(join(dir, 'output'), links)).rejects.toThrow('inside a link');
  expect(readdirSync(dir, { recursive: true })).toEqual(['output']);
});
