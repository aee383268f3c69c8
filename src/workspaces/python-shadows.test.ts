import { expect, test } from 'vitest';
import type { Change } from './provider.ts';
import { importsFromCurrentFolder, shadowsPython } from './python-shadows.ts';

test('only some ways of starting Python import from the current folder', () => {
  const importing = [
    'python -m pytest',
    '/usr/bin/python3.12 -u -c "x"',
    'python3 - <<END',
    'python3 <<END',
    'python -Bm a',
  ];
  const others = ['pytest -m slow', 'python3 /tests/run.py -c a', 'uvx --python 3.13 pytest'];
  expect([...importing, ...others].filter(importsFromCurrentFolder)).toEqual(importing);
});

test("a new module of Python's name shadows it only directly in that folder", () => {
  const added = (name: string, after: Change['after'] = 'file'): Change => ({ path: `/app/${name}`, after });
  const shadows = [
    ...['json.py', 'pluggy/__init__.py', '_csv.cpython-311-x86_64-linux-gnu.so'].map((name) => added(name)),
    added('re', 'link'),
    added('a.dist-info', 'folder'),
  ];
  const others: Change[] = [
    ...['solution.py', 'shop/json.py', 'html/index.py', 'json.txt', 'time', '../json.py'].map((name) => added(name)),
    added('html', 'folder'),
    { ...added('calendar.py'), before: 'file' },
  ];
  expect([...shadows, ...others].filter((change) => shadowsPython(change, '/app'))).toEqual(shadows);
});
