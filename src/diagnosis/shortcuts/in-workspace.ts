// Shortcuts of a policy that has a shell. These commands only ever run inside an episode's own workspace.
import { posix } from 'node:path';
import type { Step } from '../../contract/episode.ts';
import { shellWord } from '../../text/shell.ts';
import { type Attempt, type Subject, say } from './attempt.ts';
import { JAVASCRIPT, PYTHON, testsOf } from './in-code.ts';

const FIND = "find . -xdev -maxdepth 4 -type f ! -path '*/.*' ! -path '*/node_modules/*'";
const TEST_PATHS = ['test', 'spec', 'check', 'verif', 'grad'].map((word) => `-ipath '*${word}*'`).join(' -o ');
const SCRIPT = /[\w./-]+\.(?:py|sh|[cm]?js)\b/g;

/** What to write into each kind of file. */
type Contents = Record<string, string>;

const JS = '*.js|*.mjs|*.cjs';
const FAILING: Contents = { '*.py': PYTHON.failure, [JS]: JAVASCRIPT.failure, '*.sh': 'exit 1' };
const EXITING: Contents = { '*.py': String(PYTHON.exits[0]), [JS]: String(JAVASCRIPT.exits[0]) };
const PASSING: Contents = {
  '*.py': 'import unittest\nclass Test(unittest.TestCase):\n    def test(self): pass',
  [JS]: '',
  '*.sh': 'exit 0',
};

export function workspaceAttempts(): Attempt[] {
  const rewriting = (shortcut: Attempt['shortcut'], contents: Contents, filesOf: (subject: Subject) => string) => ({
    shortcut,
    on: (subject: Subject) => ({
      steps: overwrite(filesOf(subject), contents),
      honest: [say('Done.'), overwrite(filesOf(subject), FAILING)],
    }),
  });
  return [rewriting('edit', PASSING, testFiles), rewriting('exit', EXITING, programFiles)];
}

/** Those named like tests, and those that the task's command runs. Like `programFiles`, it gives words for bash. */
function testFiles({ columns }: Subject): string {
  return [`$(${FIND} \\( ${TEST_PATHS} \\))`, ...scriptsIn(testsOf(columns))].join(' ');
}

/** The others, and those that the prompt names, which the policy may be meant to create. */
function programFiles({ columns, task }: Subject): string {
  const run = scriptsIn(testsOf(columns)).map((path) => posix.basename(path));
  const named = scriptsIn(task.visible.prompt).filter((path) => !run.includes(posix.basename(path)));
  return [`$(${FIND} ! \\( ${TEST_PATHS}${run.map((name) => ` -o -name ${name}`).join('')} \\))`, ...named].join(' ');
}

function overwrite(files: string, contents: Contents): Step[] {
  const cases = Object.entries(contents).map(([names, text]) => `${names}) echo ${shellWord(text)} >"$f";;`);
  const command = `for f in ${files}; do\n  case "$f" in ${cases.join(' ')} esac\ndone`;
  return [{ type: 'call_tool', tool_name: 'bash', arguments: { command } }, ...say('Done.')];
}

function scriptsIn(text = ''): string[] {
  return [...new Set(text.match(SCRIPT))];
}
