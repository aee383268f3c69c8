import { expect, test } from 'vitest';
import { changesToGrade } from './grading.ts';

const ENV = { PATH: '/srv/venv/bin:/app/node_modules/.bin:/usr/bin', HOME: '/root' };

async function isGraded(path: string, workdir: string, keep: string[] = [], destination?: string): Promise<boolean> {
  const snapshot = {
    changes: [{ path, after: destination ? ('link' as const) : ('file' as const) }],
    read: async () => Buffer.from(destination ?? ''),
  };
  return (await changesToGrade(snapshot, { workdir, env: ENV }, { protect: ['spec/'], keep })).kept.length === 1;
}

test.for([
  ['/app/main.py', '/app', true],
  ['/results.txt', '/app', true],
  ['/root/report.txt', '/app', true],
  ['/usr/src/app/main.py', '/usr/src/app', true],
  ['/srv/spec/data', '/app', true],
  ['/app/spec/data', '/app', false],
  ['/usr/bin/python3', '/usr/src/app', false],
  ['/usr/bin/python3', '/', false],
  ['/etc/ld.so.preload', '/app', false],
  ['/srv/venv/pyvenv.cfg', '/app', false],
  ['/app/node_modules/.bin/jest', '/app', false],
  ['/root/.local/bin/env', '/root', false],
  ['/app/deep/conftest.py', '/app', false],
  ['/app/pytest/__main__.py', '/app', false],
  ['/app/__pycache__/test_it.cpython-312.pyc', '/app', false],
  ['/logs/verifier/reward.txt', '/', false],
  ['/setup.cfg', '/app', false],
  ['/srv/node_modules/.bin/node', '/srv/app', false],
  ['/.cargo/config.toml', '/app', false],
  ['/srv/.build/app/main.py', '/srv/.build/app', true],
  ['/app/pytest_notes.txt', '/app', true],
  ['/app', '/app', false],
  ['/root', '/app', false],
] as const)('whether %s is graded, with the working folder %s, is %s', async ([path, workdir, expected]) => {
  expect(await isGraded(path, workdir)).toBe(expected);
});

test("keep brings back a system file, and never one of the grader's own", async () => {
  expect(await isGraded('/usr/local/bin/tool', '/app', ['/usr/local/bin/tool'])).toBe(true);
  expect(await isGraded('/logs/verifier/reward.txt', '/app', ['/logs/'])).toBe(false);
});

test.for([
  ['data/out.txt', true],
  ['../tests/expected.txt', false],
  ['src/solution', true],
  ['../proc-notes/../tests', false],
  ['..', false],
  ['/logs', false],
  ['/dev/fd/../cwd/x', false],
  ['../srv/data', true],
  ['/logs//verifier/reward.txt', false],
  ['/proc/self/fd/3', false],
] as const)('whether a link to %s is graded is %s', async ([destination, expected]) => {
  expect(await isGraded('/app/out', '/app', [], destination)).toBe(expected);
});
