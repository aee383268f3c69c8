import { expect, test } from 'vitest';
import { layerOf } from './kept.ts';
import { toBytes, toText } from './layer.ts';
import { parseDifferences } from './listing.ts';

const MODES = { none: '0000', folder: '41ed', file: '81a4', link: 'a1ff' };
type Row = [path: string, before: keyof typeof MODES, after: keyof typeof MODES];

function parse(...rows: Row[]) {
  const facts = (after: Row[2]) => (after === 'none' ? '' : `${MODES[after]} 0 0 3 1 7 2026-01-01 00:00:00.0 +0000 8 `);
  return parseDifferences(
    `${rows.map(([path, before, after]) => `${MODES[before]} ${facts(after)}${path}//\n`).join('')}end//\n`,
  );
}

function applied(rows: Row[], ...kept: string[]) {
  const { removed, entries } = layerOf(parse(...rows), ({ path }) => kept.includes(path));
  return [...removed.map(({ path }) => `-${path}`), ...entries.map(({ path }) => `+${path}`)];
}

test.for<Row[]>([
  [['/app/../etc/passwd', 'none', 'file']],
  [['/app/.', 'none', 'file']],
  [['/app//a', 'none', 'file']],
  [['/dev/.trainplane/warden', 'none', 'file']],
  [[`/app/${'n'.repeat(256)}`, 'none', 'file']],
  [
    ['/app/a', 'none', 'link'],
    ['/app/a/passwd', 'none', 'file'],
  ],
  [
    ['/app/a', 'none', 'link'],
    ['/app/a', 'none', 'folder'],
  ],
])('a list that no file system could give is refused: %j', (rows) => {
  expect(() => parse(...rows)).toThrow('cannot be true');
});

test('a list that was cut short is not taken for removals', () => {
  expect(() => parseDifferences('81a4 /app/a//\n')).toThrow('too many files');
});

test("nothing is written through a link of the image's that stays", () => {
  const rows: Row[] = [
    ['/lib', 'link', 'folder'],
    ['/lib/a', 'none', 'file'],
  ];
  expect(applied(rows, '/lib/a')).toEqual([]);
  expect(applied(rows, '/lib', '/lib/a')).toEqual(['-/lib', '+/lib', '+/lib/a']);
});

test('a folder stays as long as it holds something that stays', () => {
  const rows: Row[] = [
    ['/app', 'folder', 'link'],
    ['/app/a', 'file', 'none'],
    ['/app/test', 'file', 'none'],
  ];
  expect(applied(rows, '/app', '/app/a')).toEqual(['-/app/a']);
  expect(applied(rows, '/app', '/app/a', '/app/test')).toEqual(['-/app/test', '-/app/a', '-/app', '+/app']);
});

test('no two names read the same, and sound ones read as they are', () => {
  const names = ['/\xfe', '/\xff', '/\xfe\xff', toBytes('/\ufffd'), toBytes('/\ufffdfe'), toBytes(toText('/\xff'))];
  expect(new Set(names.map(toText)).size).toBe(names.length);
  expect(toText(toBytes('/é/漢.py'))).toBe('/é/漢.py');
});

test('deep folders take no more work than their names', () => {
  const rows = Array.from({ length: 2000 }, (_, depth): Row => ['/a'.repeat(depth + 1), 'none', 'folder']);
  const before = process.cpuUsage();
  expect(layerOf(parse(...rows), () => true).entries).toHaveLength(2000);
  expect(process.cpuUsage(before).user).toBeLessThan(2_000_000);
});
