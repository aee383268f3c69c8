import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { columnFromArray, nullType, tableFromColumns, tableToIPC } from '@uwdata/flechette';
import { describe, expect, test } from 'vitest';
import { type Files, fixturePath, folderOf, jsonl } from '../../../test/support/files.ts';
import { filteredName, filterFile, findTasks, fingerprintFiles, fingerprintTasks } from './index.ts';

const [FIRST, SECOND] = ['A farmer has 17 "black" sheep and buys 5 more.', 'How many sheep has she now?'];
const SHEEP = `${FIRST}\n${SECOND}`;
const CODE = 'def double(x):\n    # Doubles it.\n\n    >>> double(2)\n    4';
const OPEN = 'Write this word backwards, and give nothing else in your reply: cat';
const SUM = 'What is 888 + 7000?';

async function search(tasks: string[], files: Files, maxBytes?: number) {
  const dir = folderOf({ eval: jsonl(tasks.map((prompt) => ({ prompt }))) });
  const [root, prints, content] = [folderOf(files), join(dir, 'tasks'), join(dir, 'content')];
  await fingerprintTasks(join(dir, 'eval'), [], prints);
  const { unscanned } = await fingerprintFiles(root, Object.keys(files), content, maxBytes);
  const places = (await findTasks(prints, content)).map(({ path, line }) => `${path}:${line}`);
  expect(readdirSync(dirname(content))).toEqual(['content', 'eval', 'tasks']);
  return { places, unscanned, root, prints };
}

const prefixed = (prefix: string, text = SHEEP) => text.replace(/^/gm, prefix);
const sourceOf = (text: string) => text.split(/(?<=\n)/);
const notebook = (text: string, indent = 1) =>
  JSON.stringify({ cells: [{ source: ['Keep me'] }, { source: sourceOf(text) }], nbformat: 4 }, null, indent);
const quoted = [FIRST, SECOND].map((line) => JSON.stringify(line));

test.each(['> # ', '# # ', '> // ', '> * ', '% ', ';; ', '> > > // '])(
  'a short question in lower case is found after "%s"',
  async (prefix) => {
    const text = `Keep me\n${prefix}${SUM.toLowerCase()}\n`;
    expect((await search([SUM], { 'a.md': text })).places).toEqual(['a.md:2']);
  },
);

test.each<[string, string, number]>([
  ...['> ', '>', '> > ', '# ', '  // ', '/// ', '-- ', '% ', ';; ', '> # ', '- ', '+'].map(
    (prefix): [string, string, number] => ['a.md', `Keep me\n${prefixed(prefix)}\n`, 2],
  ),
  ['a.md', `Keep me\n> ${FIRST}\n>\n> ${SECOND}\n`, 2],
  ['a.md', `Keep me\n${prefixed('> ', CODE)}\n`, 2],
  ['a.md', `Keep me\n> ${FIRST}<br>\n> ${SECOND}\n`, 2],
  ['a.md', `Keep me\n${prefixed('> ', CODE).replace(/> ( +4)$/, '$1')}\n`, 2],
  ['a.ipynb', notebook(`${FIRST}<br />\n${SECOND}`), 8],
  ['a.json', JSON.stringify(['Keep me', `> ${FIRST}`, `> ${SECOND}`], null, 1), 3],
  ['a.json', JSON.stringify(['Keep me', ...sourceOf(prefixed('> ', CODE))]), 1],
  ['a.c', `Keep me\n/* ${FIRST}\n * ${SECOND} */\n`, 2],
  ['a.py', `Keep me\nx = 1  # ${FIRST}\n       # ${SECOND}\n`, 2],
  ['a.py', `Keep me\nx = ${JSON.stringify(prefixed('> '))}\n`, 2],
  ['a.py', `Keep me\nx = [\n  ${quoted.join(',\n  ')},\n]\n`, 3],
  ['a.py', `Keep me\nx = ['${FIRST}', '${SECOND}']\n`, 2],
  ['a.yaml', `Keep me\nx: [${quoted.join(', ')}]\n`, 2],
  ['a.log', `Keep me\nsent ${JSON.stringify(sourceOf(SHEEP))}\n`, 2],
  ['a.ipynb', notebook(SHEEP), 8],
  ['a.ipynb', notebook(CODE), 8],
  ['a.ipynb', notebook(prefixed('# ')), 8],
  ['a.ipynb', notebook(prefixed('> '), 0), 1],
  ['a.ipynb', notebook(`x = (${quoted.join('\n     ')})`), 8],
  ['a.ipynb.bak', notebook(CODE), 10],
  ['a.json', JSON.stringify(['Keep me', FIRST, SECOND], null, 1), 3],
  ['a.json', JSON.stringify({ title: 'Keep me', lines: [FIRST, SECOND] }), 1],
  ['a.jsonl', jsonl([{ a: 'Keep me' }, { lines: [FIRST, SECOND] }]), 2],
  ['a.jsonl', jsonl([{ a: 'Keep me' }, { text: `You wrote:\r\n${prefixed('> ').replace('\n', '\r\n')}` }]), 2],
  ['a.jsonl', jsonl([{ a: 'Keep me' }, { text: JSON.stringify({ text: prefixed('> ') }) }]), 2],
])('a prompt of several lines is found in %s and filtered out: %j', async (name, content, line) => {
  const { places, unscanned, root, prints } = await search([SHEEP, CODE], { [name]: content });
  expect({ places, unscanned }).toEqual({ places: [`${name}:${line}`], unscanned: [] });
  await filterFile(join(root, name), join(root, name), prints);
  const copy = readFileSync(join(root, name), 'utf8');
  expect(copy).toContain('Keep me');
  expect(await search([SHEEP, CODE], { [name]: copy })).toMatchObject({ places: [], unscanned: [] });
});

test('a quoted prompt may have escapes of its own', async () => {
  const task = `Let $x \\neq 0$.\n${SECOND}`;
  expect((await search([task], { 'a.md': prefixed('> ', task) })).places).toEqual(['a.md:1']);
});

test('a quote is found where it lies in two chunks of a long file', async () => {
  const lines = 2 ** 18 / 64 - 1;
  const text = `${'.'.padEnd(63)}\n`.repeat(lines) + prefixed('> ');
  expect((await search([SHEEP], { 'a.md': text })).places).toEqual([`a.md:${lines + 1}`]);
});

const placesOf = async (task: string, text: string) => [
  ...(await search([task], { 'a.jsonl': jsonl([{ text }]) })).places,
  ...(await search([task], { 'a.md': text })).places,
];

test.each([
  [SHEEP, `question${SHEEP}answer`],
  [SHEEP, `so tell me ${SHEEP.toLowerCase()} thanks`],
  [SHEEP, prefixed('> ', `q1${SHEEP.toLowerCase()}answer`)],
  [SHEEP, `question${SHEEP}`],
  ['seven plus twelve equals what number?', 'and then she asked seven plus twelve equals what number?'],
  [SUM, `please solve${SUM}thanks`],
  [OPEN, `${OPEN} and be quick`],
  [OPEN, `${OPEN}and be quick`],
  [OPEN, `prefix${OPEN.toLowerCase()}suffix`],
  ['17 sheep are in a pen, and 5 leave (none return)', 'suppose17 sheep are in a pen, and 5 leave (none return)and so'],
  ['小明有3个苹果，又买了5个。他现在有几个？', '请你回答小明有3个苹果，又买了5个。他现在有几个？谢谢'],
])('%j is found where it is joined to other words: %j', async (task, text) => {
  expect(await placesOf(task, text)).toEqual(['a.jsonl:1', 'a.md:1']);
});

test.each([
  [SHEEP, prefixed('> ', SHEEP.replace('17', '170'))],
  [SHEEP, prefixed('> ', `${FIRST}\nShe sells two.\n${SECOND}`)],
  [OPEN, `${OPEN}erpillar`],
  [OPEN, `${OPEN}erpillar\nAnswer: rallipretac`],
  [OPEN, `${OPEN}, dog`],
  ...[
    ['', 'Reverse the order of the following words: apple pear', ' plum'],
    ['', 'Write the following number in scientific notation: 12', ' million'],
    ['', 'Spell this word backward (example: sun -> nus): cat', 'erpillar please'],
    ['twenty ', 'seven plus twelve equals what number?', ''],
    ['un', 'happy is the opposite of which word?', ''],
    ['GG', 'ACGTTGCA is a DNA strand. Give its complement.', ''],
    ['GG', 'ACGTTGCAACGTTGCAACGTTGCA is a DNA strand. Give its complement.', ''],
  ].map(([before, task = '', after]): [string, string] => [task, `${before}${task}${after}`]),
  ['name the capital of the state of New York', 'name the capital of the state of New Yorkshire and its river'],
  ['17 sheep are in a pen. How many legs have they?', 'Say 117 sheep are in a pen. How many legs have they?'],
  ['x + 3 = 11. What is the value of x?', 'Let 2x + 3 = 11. What is the value of x?'],
  [
    'Work out the value of the following expression by hand: 6 + 9',
    'Work out the value of the following expression by hand: 6 + 9x + 1',
  ],
  ['6 + 9 + 1 + 2 = ?\n7 + 1 = ?', '-6 + 9 + 1 + 2 = ?\n-7 + 1 = ?'],
  ['is it true or not?', 'Tell me, is it true or not?'],
])('%j is not found in %j', async (task, text) => {
  expect(await placesOf(task, text)).toEqual([]);
});

describe('the size of prints', () => {
  test('is bounded by that of the file, and later files are still searched', async () => {
    const nulls = tableFromColumns({ a: columnFromArray(Array(300_000).fill(null), nullType()) });
    const files = { 'a.arrow': tableToIPC(nulls, {}) ?? '', 'b.md': SUM };
    expect(await search([SUM], files)).toMatchObject({
      places: ['b.md:1'],
      unscanned: [{ path: 'a.arrow', reason: expect.stringContaining('grew too large') }],
    });
  });

  test('allows for a long system prompt in every row of a gzipped file', async () => {
    const system = 'Think it over. Be brief. '.repeat(100);
    const rows = [...Array.from({ length: 1600 }, (_, n) => `Halve ${n}.`), SUM].map((q) => ({ system, q }));
    const files = { 'a.jsonl.gz': gzipSync(jsonl(rows)) };
    expect(await search([SUM], files)).toMatchObject({ places: ['a.jsonl.gz:1601'], unscanned: [] });
  });
});

const arrow = (name: string) => readFileSync(fixturePath(`arrow/${name}`));

describe('Arrow', () => {
  test.each(['saved.arrow', 'dictionary.feather'])(
    '%s is searched by row, and filtered to JSON Lines',
    async (name) => {
      const { places, unscanned, root, prints } = await search([SUM, 'What is 6 + 9?'], { [name]: arrow(name) });
      expect({ places, unscanned }).toEqual({ places: [`${name}:3`], unscanned: [] });
      const into = join(root, filteredName(name));
      expect(await filterFile(join(root, name), into, prints)).toEqual({ kept: 2, removed: 1 });
      expect(into).toMatch(/\.jsonl$/);
      if (name === 'saved.arrow') expect(readFileSync(into, 'utf8')).toContain('"input_ids":[1,1152921504606846976]');
    },
  );

  test.each([
    ['saved.arrow', undefined],
    ['saved.arrow', -8],
    ['dictionary.feather', undefined],
  ])('%s is listed if another follows it (cut at %s)', async (name, end) => {
    const both = Buffer.concat([arrow(name).subarray(0, end), arrow(name)]);
    expect((await search([SUM], { [name]: both })).unscanned).toEqual([
      { path: name, reason: expect.stringContaining('concatenated') },
    ]);
  });

  test('that is cut short or compressed is listed', async () => {
    const files = { 'cut.arrow': arrow('saved.arrow').subarray(0, -40), 'lz4.feather': arrow('lz4.feather') };
    expect((await search([SUM], files)).unscanned).toEqual([
      { path: 'cut.arrow', reason: expect.stringContaining('cut short') },
      { path: 'lz4.feather', reason: expect.stringContaining('without compression') },
    ]);
  });
});

describe('archives', () => {
  const ROWS = jsonl([{ q: 'What is 1 + 1?' }, { q: SUM }]);
  function packed(tool: 'zipfile' | 'tarfile', files: Files): Buffer {
    const [cwd, into] = [folderOf(files), join(folderOf(), 'archive')];
    execFileSync('python3', ['-S', '-m', tool, '-c', into, ...readdirSync(cwd).sort()], { cwd });
    return readFileSync(into);
  }

  test('are searched however they are nested and gzipped, and the place inside is named', async () => {
    const inner = packed('zipfile', { 'données/rows.jsonl.gz': gzipSync(ROWS), empty: '', 'w.bin': Buffer.alloc(9) });
    const outer = gzipSync(packed('tarfile', { 'a/in.zip.gz': gzipSync(inner), 'z.md': prefixed('> ') }));
    const files = { 'all.tgz': outer, 'rows.data': packed('zipfile', { 'saved.arrow': arrow('saved.arrow') }) };
    expect(await search([SUM, SHEEP, 'What is 7 + 9?'], files)).toMatchObject({
      places: ['all.tgz!/a/in.zip.gz!/données/rows.jsonl.gz:2', 'all.tgz!/z.md:1', 'rows.data!/saved.arrow:2'],
      unscanned: [{ path: 'all.tgz!/a/in.zip.gz!/w.bin', reason: 'it is binary' }],
    });
  });

  test('that are concatenated are listed', async () => {
    const tar = packed('tarfile', { 'a.txt': 'Nothing.', 'b.txt': `b${'\0'.repeat(3000)}b` });
    const next = packed('tarfile', { 'rows.jsonl': ROWS });
    const files = {
      'a.tar': Buffer.concat([tar, next]),
      'b.tgz': Buffer.concat([gzipSync(tar), gzipSync(next)]),
      'c.tar': tar,
    };
    const { unscanned } = await search([SUM], files);
    expect(unscanned.filter(({ path }) => !path.endsWith('b.txt'))).toEqual(
      ['a.tar', 'b.tgz'].map((path) => ({ path, reason: expect.stringContaining('concatenated') })),
    );
  });

  test('that are damaged, encrypted or too deep are listed, and what can be read is searched', async () => {
    const zip = packed('zipfile', { 'rows.jsonl': ROWS });
    const locked = Buffer.from(zip);
    locked.writeUInt16LE(1, locked.indexOf('PK\x01\x02') + 8);
    const { places, unscanned } = await search([SUM], {
      'cut.zip': zip.subarray(0, -30),
      'locked.zip': locked,
      'deep.zip': [1, 2, 3, 4].reduce((inner) => packed('zipfile', { 'a.zip': inner }), zip),
      'cut.tar': packed('tarfile', { 'a.jsonl': ROWS, 'b.txt': 'b'.repeat(9000) }).subarray(0, 6000),
    });
    expect(places).toEqual(['cut.tar!/a.jsonl:2']);
    expect(unscanned).toEqual([
      { path: 'cut.zip', reason: expect.stringContaining('not searched to its end') },
      { path: 'locked.zip!/rows.jsonl', reason: 'it is encrypted' },
      { path: `deep.zip${'!/a.zip'.repeat(4)}`, reason: 'it is an archive inside 4 others' },
      { path: 'cut.tar', reason: expect.stringContaining('not searched to its end') },
    ]);
  });

  test('are unpacked no further than the limits, counting all that is inside', async () => {
    const zeros = gzipSync(Buffer.alloc(2 ** 20));
    const bomb = packed('zipfile', { 'a.gz': Buffer.concat(Array(65).fill(zeros)) });
    expect((await search([SUM], { 'bomb.zip': bomb })).unscanned).toEqual([
      { path: 'bomb.zip', reason: expect.stringContaining('over 500 times its size') },
    ]);
    const zip = packed('zipfile', { 'rows.jsonl': ROWS });
    expect((await search([SUM], { 'a.zip': zip, 'b.zip': zip }, ROWS.length + 1)).unscanned).toEqual([
      { path: 'b.zip', reason: expect.stringContaining('in all') },
    ]);
  });
});
