import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync, readlinkSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { rootFileSystemOf } from './index.ts';

const owner = process.getuid?.() === 0 ? { uid: 4321, gid: 4321 } : undefined;
const newCache = () => {
  const notices: string[] = [];
  return { dir: folderOf(), owner, notices, onNotice: (line: string) => void notices.push(line) };
};
const shell = (cwd: string, script: string) => execFileSync('sh', ['-ec', script], { cwd });

function imageFolder(): string {
  const dir = folderOf({ 'bin/su': 'su', 'etc/secret': 'secret', 'locked/file': 'file' });
  shell(
    dir,
    `mkdir tmp; chmod 1777 tmp; chmod 6755 bin/su; chmod 600 etc/secret; mkfifo pipe; ln bin/su bin/twin
     ln -s /etc/secret link; ln -P link second; touch -hd @1000000000 bin/su link locked; chmod 555 locked`,
  );
  return dir;
}

function tarOf(folder: string): string {
  const file = join(folderOf(), 'image.tgz');
  execFileSync('tar', ['-C', folder, '-czf', file, '.']);
  return file;
}

test.each([
  ['folder', imageFolder],
  ['tar', () => tarOf(imageFolder())],
])('a %s keeps its modes, links and times, but no set-uid bit or pipe', async (_, make) => {
  const cache = newCache();
  const source = { name: make() };
  const image = await rootFileSystemOf(source, cache);
  const info = (path: string) => lstatSync(join(image.folder, path));
  expect(readdirSync(image.folder).sort()).toEqual(['bin', 'etc', 'link', 'locked', 'second', 'tmp']);
  const modes = ['bin/su', 'etc/secret', 'locked', 'tmp'].map((path) => (info(path).mode & 0o7777).toString(8));
  expect(modes).toEqual(['755', '600', '555', '1777']);
  expect(['bin/su', 'link', 'locked'].map((path) => info(path).mtimeMs)).toEqual([1e12, 1e12, 1e12]);
  expect(info('bin/twin').ino).toBe(info('bin/su').ino);
  expect(['link', 'second'].map((path) => readlinkSync(join(image.folder, path)))).toEqual([
    '/etc/secret',
    '/etc/secret',
  ]);
  expect(new Set(['.', 'link', 'locked/file'].map((path) => info(path).uid))).toEqual(
    new Set([owner?.uid ?? process.getuid?.()]),
  );

  expect(await rootFileSystemOf(source, cache)).toEqual(image);
  expect(cache.notices).toHaveLength(1);
});

test("a folder's digest follows its content, and a change deep in it is noticed", async () => {
  const cache = newCache();
  const [first, second] = [imageFolder(), imageFolder()];
  const { digest } = await rootFileSystemOf({ name: first }, cache);
  expect((await rootFileSystemOf({ name: second }, cache)).digest).toBe(digest);
  writeFileSync(join(first, 'etc/secret'), 'SECRET');
  expect((await rootFileSystemOf({ name: first }, cache)).digest).not.toBe(digest);
});

test("a link in a tar does not lend the tar's modes to what it points to", async () => {
  const outside = join(folderOf({ file: 'kept' }), 'file');
  const dir = folderOf();
  shell(dir, `ln -s "${outside}" link`);
  await rootFileSystemOf({ name: tarOf(dir) }, newCache());
  expect(statSync(outside)).toMatchObject({ mode: 0o100644, uid: process.getuid?.() });
});

test('what is no image is refused with the cause', async () => {
  const cache = newCache();
  const imageAt = (name: string) => rootFileSystemOf({ name }, cache);
  await expect(imageAt('/no/such/image')).rejects.toThrow("/no/such/image does not exist on the job's machine");
  await expect(imageAt(join(folderOf({ text: 'x'.repeat(2000) }), 'text'))).rejects.toThrow('cannot be unpacked');
  await expect(imageAt(tarOf(folderOf({ 'manifest.json': '[]' })))).rejects.toThrow('Use "docker export"');
  await expect(imageAt('/')).rejects.toThrow('where it would be copied to');
  await expect(imageAt('--help')).rejects.toThrow('is not the name of an image');
  expect(readdirSync(cache.dir)).toEqual([]);
});
