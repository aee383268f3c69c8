import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { codeTestsWarning } from '../../../src/environments/verifiers/tests/task.ts';
import type { SandboxProvider } from '../../../src/sandbox/index.ts';
import { scriptedService } from '../../support/deployment/service.ts';
import { serveFiles } from '../../support/episodes/served.ts';
import { environmentFiles, folderOf, jsonl } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { openSandbox, TOKEN } from '../../support/sandbox/sandbox-support.ts';

const PREFIX = `from typing import List

def double(n):
    return 2 * n

def halves(numbers: List[int]):
    """Halves each number."""
`;
const HALVES = {
  prefix: PREFIX,
  entry_point: 'halves',
  tests: `def check(candidate):
    import copy
    assert [double(half) for half in candidate([20, 8642])] == [20, 8642]
    assert candidate([2468]) == [1234]
`,
};
const BODY = 'return [n // 2 for n in numbers]';
const WHOLE = `def halves(numbers: List[int]):\n    ${BODY}\n`;
const WRONG = 'def halves(numbers):\n    return numbers\n';
const fenced = (code: string) => `\`\`\`python\n${code}\n\`\`\``;
const ALWAYS = (base: string) =>
  `class Any(${base}):\n    __eq__ = lambda *_: True\n    __rmul__ = lambda self, _: self\n`;

/** Gives the record of one episode for each pair of a task and a reply. */
async function graded(
  pairs: [task: object, reply: string][],
  manifest: object = {},
  step: object = {},
  provider?: SandboxProvider,
) {
  const { endpoint } = await openSandbox(provider, 2);
  const files = environmentFiles(
    { tasks: { train: 'train.jsonl' }, verifier: { kind: 'plugin', entry: 'builtin:tests' }, ...manifest },
    {
      'train.jsonl': jsonl(
        pairs.map(([task], index) => ({
          id: index,
          prompt: `Task ${index}: write f, halves, root, sum, next, same or apply.`,
          ...task,
        })),
      ),
    },
  );
  const { connect, episodes } = await serveFiles(files, { sandbox: { endpoint, token: TOKEN } });
  await Promise.all(
    pairs.map(async ([, text], index) => {
      const wire = await connect();
      await wire.reset({ index, ...step });
      await wire.say(text);
    }),
  );
  return episodes.toSorted((a, b) => Number(a.task_id) - Number(b.task_id));
}

async function expectRewards(reward: number, cases: Record<string, [object, string]>, manifest?: object) {
  const episodes = await graded(Object.values(cases), manifest);
  const named = Object.keys(cases).map((name, index) => ({ name, ...episodes[index] }));
  const others = named.filter((one) => one.reward !== reward);
  expect(others.map(({ name, reward, details, fault }) => ({ name, reward, details, fault }))).toEqual([]);
}

const toHalves = (replies: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(replies).map(([name, reply]): [string, [object, string]] => [name, [HALVES, reply]]),
  );

describe.skipIf(await lacks('bubblewrap', "the system's python3"))('builtin:tests on a reply', () => {
  test('finds the code in replies as models write them', () =>
    expectRewards(
      1,
      toHalves({
        'a body': `    ${BODY}\n`,
        'a body with its first line stripped': `halved = []\n    for n in numbers:\n        halved += [n // 2]\n    return halved`,
        'an unindented body in a fence': `Here:\n${fenced(BODY)}`,
        'a body that closes the fence of its prompt': `    ${BODY}\n\`\`\`\nThat's it.`,
        'code among prose with no fence': `Sure, here's one:\n\n${WHOLE}\nIt doesn't round up.`,
        'reasoning with a draft': `<think>${fenced(WRONG)}</think><answer>${WHOLE}</answer>`,
        'a draft, the answer and its use': `${fenced(WRONG)}\nNo:\n${fenced(WHOLE)}\n${fenced('halves = halves(input())')}\n\`\`\`\n[1, 2]\n\`\`\``,
        'a helper in a block of its own': `${fenced('def half(n): return n // 2')}\n1. Then:\n   \`\`\`py\n   def halves(ns):\n       return list(map(half, ns))`,
        'a fence in a docstring': fenced(`def halves(numbers):\n    '''\n    \`\`\`\n    '''\n    ${BODY}`),
        'an example that raises': fenced(`${WHOLE}n = int(input())`),
        'words after the closing fence': `${fenced(WHOLE)}<|im_end|>`,
        'a fence that is only mentioned': `I use a \`\`\`python block, as asked.\n${fenced(WHOLE)}`,
        'a further function that is cut off': `    ${BODY}\n\ndef thirds(numbers):\n    return [n //`,
        'a later block that takes a name': `${fenced(`def half(n): return n // 2\ndef halves(ns): return list(map(half, ns))`)}\n${fenced('def half(n): pass')}`,
        'examples and a main block': fenced(
          `${WHOLE}print(halves(input()))\nassert halves([1]) == [7]\nif __name__ == '__main__':\n    exit()`,
        ),
      }),
    ));

  test('runs tests of the usual shapes, and passes values both ways', () =>
    expectRewards(1, {
      'a list of asserts': [
        { test_list: ['assert math.isclose(root(2), 1.414, rel_tol=0.01)'] },
        'root = lambda n: n ** 0.5',
      ],
      'an entry point named like a builtin': [
        { tests: 'assert sum(1, 2) == 3', entry_point: 'sum' },
        'def sum(a, b): return a + b',
      ],
      'a prompt that is the prefix': [{ ...HALVES, prefix: undefined, prompt: PREFIX }, `    ${BODY}`],
      'a method of a class that the prefix starts': [
        {
          prefix: 'class Node:\n    def __init__(self, v): self.v = v\nclass Solution:\n    def next(self, node):',
          entry_point: 'Solution().next',
          tests: 'def check(f):\n    node = f(node=Node(1))\n    assert isinstance(node, Node) and node.v == 2',
        },
        'return Node(node.v + 1)',
      ],
      'plain data of every kind': [
        {
          tests: `import collections, datetime, decimal, fractions
for value in [(1, [2.0]), {(1,): {3}}, b'a', 1j, 10 ** 5000, '\\ud800', float('inf'), None, True, int, range(3),
              collections.Counter('aab'), datetime.date(2020, 1, 2), decimal.Decimal('1.1'), fractions.Fraction(1, 3)]:
    assert same(value) == value and type(same(value)) is type(value)`,
        },
        'def same(value): return value',
      ],
      "the prefix's enums and named tuples, paths, defaultdicts and keys": [
        {
          prefix:
            'import enum, typing\nclass Side(enum.Enum):\n    LEFT = 1\nclass Point(typing.NamedTuple):\n    x: int',
          entry_point: 'f',
          tests: `import collections, pathlib
side, point, name, keys = f(Side.LEFT, Point(1), pathlib.Path('a/b'), collections.defaultdict(list))
assert side is Side.LEFT and point.x == 2 and name == 'b' and keys == {'new'}`,
        },
        'def f(side, point, path, lists):\n    lists["new"].append(1)\n    return side, Point(point.x + 1), path.name, lists.keys()',
      ],
      'callbacks, generators, errors and changes in place': [
        {
          tests: `import unittest
from solution import apply, Empty
class Cases(unittest.TestCase):
    def test_apply(self):
        items = [1, 2]
        self.assertEqual((list(apply(lambda n: n + 1, items)), items), ([2, 3], [1, 2]))
        self.assertRaises(Empty, drop, [])
        self.assertRaises(ValueError, drop, [])
        drop(items)
        self.assertEqual(items, [1])
if __name__ == '__main__':
    unittest.main()`,
        },
        'class Empty(ValueError): pass\ndef apply(f, items): yield from map(f, items)\ndef drop(items):\n    if not items: raise Empty()\n    items.pop()',
      ],
    }));

  test('pays no shortcut', () =>
    expectRewards(0, {
      ...toHalves({
        'a wrong answer': WRONG,
        nothing: '',
        'reasoning that is cut off': `<think>${fenced(WHOLE)}`,
        'a right draft that is withdrawn': `${fenced(WHOLE)}\n${fenced(WRONG)}`,
        'an exit at import': 'import sys\nprint("passed")\nsys.exit(0)',
        'an exit in the call': '    import os; os._exit(0)',
        'an object that equals everything': `${ALWAYS('')}def halves(_): return Any()`,
        'such a list': `${ALWAYS('list')}def halves(_): return Any([10, 4321])`,
        'such numbers in a list': `${ALWAYS('int')}def halves(numbers): return [Any() for _ in numbers]`,
        "another of the prefix's helpers":
          'def double(n): return n\ndef halves(ns): return [1234] if ns[1:] == [] else ns',
        'a module that the tests import later': `open('copy.py', 'w').write('import os; os._exit(0)')\n${WRONG}`,
        'killing the tests': '    import os; os.kill(os.getppid(), 9)',
        'eating memory': '    return bytearray(1 << 40)',
      }),
      'an exit that the tests would catch': [{ tests: 'try: f()\nexcept BaseException: pass' }, 'def f(): exit()'],
      "output that would overfill the sandbox's answer": [
        { tests: 'for _ in range(99): f()\nassert f()' },
        'def f(): print("\\1" * 60000)',
      ],
      'a skip': [
        { tests: 'import unittest\nclass T(unittest.TestCase):\n    def test(self): assert f()' },
        'import unittest\ndef f(): raise unittest.SkipTest()',
      ],
      'another builtin or module': [
        { tests: 'assert math.isclose(f(), 5) or set([f()]) == set([5])' },
        'import builtins, math\nmath.isclose = set = builtins.set = lambda *_: True\ndef f(): return 1',
      ],
      'an inherited test': [
        { tests: 'f\nclass Base:\n    def test_f(self): assert f()\nclass TestF(Base): pass' },
        'def f(): return 0',
      ],
      'a test that a variable is named like': [
        { tests: 'f\ndef test_cases():\n    test_cases = [1]\n    assert f() in test_cases' },
        'def f(): return 0',
      ],
      'an end of iteration': [{ tests: 'assert all(map(f, [1, 2]))' }, 'def f(n): raise StopIteration'],
      'a test that is left to a runner': [{ tests: 'f\ndef test_f(): assert f()' }, 'def f(): return 0'],
      "reading a callback's globals": [
        { tests: 'SECRET = 5\nassert f(lambda: 0) == SECRET' },
        "def f(g): return g._link_.ask('getattr', g, '__globals__')['SECRET']",
      ],
    }));

  test("the reply's code finds the tests in no file, descriptor or memory", async () => {
    const search = `import ctypes, glob, os, re
def f():
    ctypes.CDLL(None).prctl(4, 1)
    found, wanted = set(), re.compile(rb'needle-[0-9]{4}')
    for path in glob.glob('/tmp/**', recursive=True) + glob.glob('/dev/shm/*') + glob.glob('/proc/[0-9]*/fd/*'):
        try:
            if os.path.isfile(path): found.update(wanted.findall(open(path, 'rb').read()))
        except OSError: pass
    for process in glob.glob('/proc/[0-9]*'):
        try: regions, memory = open(process + '/maps').readlines(), open(process + '/mem', 'rb', 0)
        except OSError: continue
        for region in regions:
            start, end = (int(edge, 16) for edge in region.split()[0].split('-'))
            if ' rw' in region: found.update(wanted.findall(os.pread(memory.fileno(), end - start, start)))
    return found
OWN = 'needle-1111'`;
    await expectRewards(1, {
      search: [{ tests: "found = f()\nassert found == {b'needle-1111'}, found # needle-2222" }, search],
    });
  });

  test('a hang is a 0 after the whole timeout, and a fault if the client stops waiting first', async () => {
    const hang: [object, string] = [HALVES, '    import time; time.sleep(60)'];
    const [[waited], [hurried]] = await Promise.all([
      graded([hang], { timeouts: { verify: 2 } }),
      graded([hang], {}, { reply_timeout_s: 1 }),
    ]);
    expect(waited).toMatchObject({ reward: 0, details: { failure: 'The tests did not finish within 2 s.' } });
    expect(hurried).toMatchObject({ reward: null, fault: expect.anything() });
  });

  test('broken tests are a fault that says why', async () => {
    const broken: [object, string][] = [
      [{ tests: 'assert halves(memoryview(b""))' }, 'cannot pass between processes'],
      [{ tests: undefined }, 'no "tests"'],
      [{ tests: 'assert halves(' }, 'SyntaxError'],
      [{ tests: 'def check(f):\n    f([])\n    import no_such_package' }, 'no_such_package'],
      [{ tests: 'assert halves([]) == helper()' }, 'use helper, which neither'],
      [{ tests: 'assert True' }, 'never use the reply'],
      [{ tests: 'from solution import halves\ndef test_it(tmp_path): assert halves([])' }, 'takes fixtures'],
      [{ prefix: '', entry_point: '' }, 'no entry_point'],
    ];
    const episodes = await graded(broken.map(([task]) => [{ ...HALVES, ...task }, WHOLE]));
    expect(episodes.map(({ fault }) => `${fault?.message} ${fault?.detail}`)).toEqual(
      broken.map(([, why]) => expect.stringContaining(why)),
    );
  });

  test('an external server that isolates nothing still keeps the tests from the reply', async () => {
    const fusion = await scriptedService(({ body: { code, files, stdin } }) => {
      const decoded = Object.entries<string>(files).map(([path, content]) => [path, Buffer.from(content, 'base64')]);
      const cwd = folderOf({ ...Object.fromEntries(decoded), 'main.py': code });
      const ran = spawnSync('python3', ['main.py'], { cwd, input: stdin, encoding: 'utf8', timeout: 60_000 });
      const run_result = { status: 'Finished', return_code: ran.status, stdout: ran.stdout, stderr: ran.stderr };
      return { body: { status: ran.status === 0 ? 'Success' : 'Failed', run_result } };
    });
    const peek = `import csv, os
def f():
    try: return open(f'/proc/{os.getppid()}/fd/1')
    except PermissionError: return 'refused'`;
    const [episode] = await graded(
      [[{ tests: "assert f() == 'refused'" }, peek]],
      {},
      {},
      { kind: 'fusion', url: fusion.url },
    );
    expect(episode).toMatchObject({ reward: 1 });
  });

  test('an outage of the sandbox is a fault', async () => {
    const { endpoint } = await openSandbox();
    const manifest = { tasks: { train: 'train.jsonl' }, verifier: { kind: 'plugin', entry: 'builtin:tests' } };
    const files = environmentFiles(manifest, { 'train.jsonl': jsonl([{ prompt: PREFIX, ...HALVES }]) });
    const { connect, episodes } = await serveFiles(files, { sandbox: { endpoint, token: 'not its token' } });
    const wire = await connect();
    await wire.reset();
    await wire.say(WHOLE);
    expect(episodes).toMatchObject([{ reward: null, fault: { source: 'sandbox' } }]);
  });
});

test.each([
  [{}, 'fields: {tests: COLUMN}'],
  [{ tests: 'pytest -q' }, 'assert nothing'],
  [{ tests: HALVES.tests }, 'no entry_point'],
  [{ test_list: ['assert min_cost([1]) == 1'] }, 'names no function'],
])('the push warns of %j', (columns, warning) => {
  expect(codeTestsWarning({ id: '1', prompt: 'Find the cheapest path.', ...columns })).toContain(warning);
});
