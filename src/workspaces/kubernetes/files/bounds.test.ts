import { expect, test } from 'vitest';
import { GIB, MIB } from '../../../contract/limits.ts';
import { tooLargeToCopy, withinCount } from './bounds.ts';
import { type Difference, parseDifferences } from './listing.ts';

const row = (path: string, size: number, stored: number, inode: number, mode = '81a4') =>
  `0000 ${mode} 0 0 ${size} 1 ${inode} 2026-01-01 00:00:00.0 +0000 ${stored / 512} ${path}//\n`;
const emptied = (...rows: string[]) =>
  tooLargeToCopy(parseDifferences(`${rows.join('')}end//\n`), 4 * GIB).map(({ path }) => path);

test('a sparse file is not copied, and does not crowd out a larger one that is real', () => {
  expect(emptied(row('/sparse', 3 * GIB, 0, 1), row('/small', MIB, 0, 2))).toEqual(['/sparse']);
  const holes = [row('/a', 900 * MIB, 0, 1), row('/b', 900 * MIB, 0, 2)];
  expect(emptied(...holes, row('/real', GIB, GIB, 3))).toEqual(['/b']);
});

test('hard links earn room once', () => {
  expect(emptied(...['/a', '/b', '/c'].map((path) => row(path, GIB, GIB, 1)))).toEqual(['/c']);
});

test('a link is never emptied, though no room is left', () => {
  const files = Array.from({ length: 65_537 }, (_, index) => row(`/${index}`, 1024, 0, index));
  const left = emptied(...files, row('/link', 2000, 0, 70_000, 'a1ff'));
  expect(left).toEqual([expect.stringMatching(/^\/\d+$/)]);
});

test("of too many changes, those to the image's files and in its folders stay", () => {
  const many = Array.from({ length: 100_000 }, (_, index): Difference => ({ path: `/a/${index}`, after: 'file' }));
  const last: Difference[] = [
    { path: '/z', before: 'folder', after: 'folder' },
    { path: '/z/answer', after: 'file' },
    { path: '/z/old', before: 'file' },
  ];
  const left = withinCount([{ path: '/a', after: 'folder' }, ...many, ...last]);
  expect(left.filter(({ before }) => !before).length).toBe(100_000);
  expect([left[0]?.path, ...left.slice(-3)]).toEqual(['/a', ...last]);
});
