import { expect, test } from 'vitest';
import { setupOf } from './workspace.ts';

function protectedBy(tests: string): string[] {
  const layout = { declared: {}, root: '/', files: undefined, hasSplitFolders: false };
  const usual = setupOf(layout, { id: '1', prompt: '' }).protect;
  return setupOf(layout, { id: '1', prompt: '', tests }).protect.slice(usual.length);
}

test.for<[string, string[]]>([
  ['./run_tests.sh && python tools/check.py', ['run_tests.sh', 'check.py']],
  ['python check_prime.py | diff - latest.txt && python contest.py', []],
  ['make -s CC=gcc check-all && ./prog', ['Makefile', 'makefile', 'GNUmakefile', 'check-all']],
])('the command %s protects %j', ([tests, expected]) => {
  expect(protectedBy(tests)).toEqual(expected);
});
