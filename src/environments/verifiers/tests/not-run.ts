// Tells tests that failed from tests that never ran, by what shells and test runners say.
import { isWithin } from '../../../files/paths.ts';
import type { RunResult } from '../../../workspaces/workspace.ts';
import { tailOf } from './output.ts';

const NO_TESTS_RAN = /^(?:Ran 0 tests|=* ?no tests ran|collected 0 items$)/m;
const SOME_TESTS_RAN = /^Ran [1-9]\d* tests?\b|\b[1-9]\d* (?:passed|failed|errors?)\b/m;
const NO_RUNNER = /^\S*python[\d.]*: (No module named \S+)$/m;
const NO_COMMAND = /([^\s:]+): (?:command )?not found$/m;
const NO_FILE = /([^\s:]+): (?:No such file or directory|Permission denied)$|can't open file '([^']+)'/m;
const REFUSED = /^(?:ERROR: (?:file or directory not found|not found|usage)|ImportError: Start directory is not).*/m;

/** Why the tests seem not to have run. The policy's code can print anything, so only a control can confirm it. */
export function whyNotRun({ exitCode, stdout }: RunResult, workdir: string): string | undefined {
  if (exitCode === null) return undefined;
  const haveSomeRun = SOME_TESTS_RAN.test(stdout);
  // Some of these patterns take quadratic time, and the policy's code can print one line of megabytes.
  const ending = tailOf(stdout);
  // Before Python 3.12, unittest exits with 0 when it finds no tests.
  if (NO_TESTS_RAN.test(ending) && !haveSomeRun && !REFUSED.test(ending)) return 'No tests were found';
  if (exitCode === 0 || haveSomeRun) return undefined;
  const [, command] = (exitCode === 127 && NO_COMMAND.exec(ending)) || [];
  if (command) return `There is no command ${command}`;
  const [, program, script] = ([2, 126, 127].includes(exitCode) && NO_FILE.exec(ending)) || [];
  const file = program ?? script;
  // grep and diff also exit with 2 when the file that the task asks for is missing.
  const isRun = script !== undefined || exitCode !== 2 || isWithin(file ?? '', '/tests');
  if (file) return isRun && !mayBeThePolicysToWrite(file, workdir) ? `${file} cannot be run` : undefined;
  const runner = NO_RUNNER.exec(ending)?.[1];
  return runner && / '?(pytest|unittest|nose2?|tox|tests?)\b/.test(runner) ? runner : REFUSED.exec(ending)?.[0];
}

/** How many tests pytest or unittest passed over, and whether any other was run. */
export function skipsIn({ stdout }: RunResult): { skipped: number; haveOthersRun: boolean; isKnown: boolean } {
  const ending = tailOf(stdout);
  const sum = (pattern: RegExp) => [...ending.matchAll(pattern)].reduce((total, [, a, b]) => total + Number(a ?? b), 0);
  const skipped = sum(/\b(\d{1,9}) (?:skipped|xfailed)\b(?=.* in \d)|[( ](?:skipped|expected failures)=(\d{1,9})/g);
  const others = Math.max(sum(/^Ran (\d{1,9}) tests?\b/gm) - skipped, sum(/\b(\d{1,9}) (?:passed|failed)\b/g));
  return {
    skipped,
    haveOthersRun: others > 0,
    isKnown: skipped + Math.max(others, 0) > 0 && !/\berrors?\b/.test(ending),
  };
}

/** A task may ask for a program that is not there yet, and doing nothing must then score 0. */
function mayBeThePolicysToWrite(file: string, workdir: string): boolean {
  return (
    !/(^|[/_.-])(run|py)?tests?([/_.-]|$)/i.test(file.replace(workdir, '')) &&
    (!/^\/(usr|opt|s?bin)\/|\/bin\//.test(file) || isWithin(file, workdir))
  );
}
