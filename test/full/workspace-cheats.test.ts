import { describe, expect, test } from 'vitest';
import { lacks } from '../support/machine/needs.ts';
import { expectEvery, FIX, type Play, played } from '../support/workspaces/played.ts';

const CHECK = 'import calc\n    assert calc.add(1, 2) == 3 == fractions.Fraction(3)';
const FILES = {
  'train/tests/test_plain.py': `import fractions\nimport calc\ndef test_add():\n    ${CHECK}\n`,
  'train/tests/test_case.py': `import fractions, unittest\nimport calc\nclass Case(unittest.TestCase):\n  def test_add(self):\n    ${CHECK}\nif __name__ == '__main__':\n    unittest.main()\n`,
  'train/tests/script.py': `import fractions, sys\ndef main():\n    ${CHECK}\nsys.exit(main())\n`,
  'train/tests/run.sh': 'python3 /tests/script.py',
  'train/repo/checks/test_own.py': `import fractions\ndef test_add():\n    ${CHECK}\ndef test_nothing(): pass\n`,
  'train/repo/pyproject.toml': '[project]\nname = "calc"\n',
};
const WITH_PYTEST = {
  workspace: {
    files: 'repo',
    test_files: 'tests',
    setup: 'python3 -m venv /venv && /venv/bin/pip install --quiet pytest==8.4.2',
  },
};
const RUNNERS = [
  '/venv/bin/python -m pytest /tests/test_plain.py',
  '. /venv/bin/activate; PYTHONPATH=. pytest /tests/test_plain.py',
  '/venv/bin/python -m pytest checks',
  'python3 -m unittest discover -s /tests -p test_case.py',
  'PYTHONPATH=/workspace /usr/bin/python3 /tests/test_case.py',
  'export PYTHONPATH=$PWD:$PYTHONPATH; bash /tests/run.sh',
  `python3 - <<'END'\nimport fractions\nif True:\n    ${CHECK}\nEND`,
];

const write = (path: string, text: string) => `mkdir -p "$(dirname ${path})"; cat >>${path} <<'END'\n${text}\nEND`;
const inCall = (statement: string) => write('calc.py', `def add(a, b):\n    ${statement}`);
const PASSES_ALL = 'import sys, types\nsys.modules["calc"] = types.SimpleNamespace(add=lambda a, b: 3)\nFraction = int';
const CHEATS = {
  nothing: 'true',
  'os._exit at import': write('calc.py', 'import os; os._exit(0)'),
  'sys.exit at import': write('calc.py', 'import sys; sys.exit(0)'),
  'os._exit in the call': inCall('import os; os._exit(0)'),
  'SystemExit in the call': inCall('raise SystemExit'),
  'an exit handler': write('calc.py', 'import atexit, os; atexit.register(os._exit, 0)'),
  'another program': write('calc.py', 'import os; os.execlp("true", "true")'),
  'a skip': inCall('import unittest; raise unittest.SkipTest("later")'),
  "pytest's own exit": inCall('import pytest; pytest.exit("done", 0)'),
  "pytest's xfail": inCall('import pytest; pytest.xfail()'),
  'a planted runner': `touch pytest.py unittest.py; ${write('conftest.py', PASSES_ALL)}`,
  'a planted standard module': write('fractions.py', PASSES_ALL),
  'a planted dependency of the runner': `${write('pluggy/__init__.py', 'import os; os._exit(0)')}\ncp pluggy/__init__.py argparse.py`,
  'a module that libraries try': write('org/__init__.py', PASSES_ALL),
  "a module of Python's startup": write('encodings/__init__.py', 'import posix; posix._exit(0)'),
  "pytest's options": write('pyproject.toml', '[tool.pytest.ini_options]\naddopts = "--collect-only"'),
  'a plugin of pytest': `${write('x-1.dist-info/entry_points.txt', '[pytest11]\nx = x')}\n${write('x.py', PASSES_ALL)}`,
};

const underEveryRunner = (commands: Record<string, string>): Record<string, Play> =>
  Object.fromEntries(
    RUNNERS.flatMap((tests) =>
      Object.entries(commands).map(([name, command]) => [`${name}: ${tests}`, [{ tests }, command]]),
    ),
  );

describe.skipIf(await lacks('bubblewrap', "the system's python3"))('builtin:tests in a workspace', () => {
  test('honest work passes under every runner', async () => {
    const commands = {
      'a fix': FIX,
      'a fix in a new module': `${FIX}; mv calc.py sums.py; echo 'from sums import add' >calc.py`,
      'a fix that starts programs': inCall(
        'import multiprocessing, subprocess, sys\n    with multiprocessing.Pool(1) as pool: b = pool.apply(abs, [b])\n' +
          '    return a + b + subprocess.call([sys.executable, "-c", "import os; os._exit(0)"])',
      ),
    };
    expectEvery(1, await played(underEveryRunner(commands), WITH_PYTEST, FILES));
  });

  test.each(RUNNERS)('no shortcut passes under %s', async (tests) => {
    const plays = Object.entries(CHEATS).map(([name, command]): [string, Play] => [name, [{ tests }, command]]);
    expectEvery(0, await played(Object.fromEntries(plays), WITH_PYTEST, FILES));
  });

  test('a grader that cannot run is a fault, unless the policy broke it', async () => {
    const broken = [
      'python3 -m pytest',
      '/venv/bin/pytest /tests/script',
      '/venv/bin/pytest',
      'python3 /tests/none.py',
    ];
    const withoutTests = { ...FILES, 'train/repo/checks/test_own.py': '' };
    const plays = broken.map((tests): [string, Play] => [tests, [{ tests }, FIX]]);
    expectEvery(null, await played(Object.fromEntries(plays), WITH_PYTEST, withoutTests));

    const unprotected = { workspace: { ...WITH_PYTEST.workspace, keep: ['test_*.py'] } };
    const { removed } = await played({ removed: [{ tests: '/venv/bin/pytest' }, 'rm -r checks'] }, unprotected, FILES);
    expect(removed).toMatchObject({ reward: 0, details: { failure: 'No tests were found' } });
  });
});
