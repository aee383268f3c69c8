// Recognises tasks that are scored by running tests, such as HumanEval's and MBPP's.
import { TrainplaneError } from '../../../contract/errors.ts';
import type { TaskDeclaration } from '../../../contract/manifest.ts';
import type { BuiltinVerifier } from '../../../contract/plugin-entry.ts';
import type { Task } from '../../../contract/task.ts';
import { isBlank } from '../../../tasks/columns/columns.ts';
import type { Guess } from '../../../tasks/hints/declaration.ts';

const TESTS = /^(?:(?:unit_|public_|private_)?tests?|test_(?:list|cases|code)|input_output)$/i;
const SOLUTION = /^(?:(?:canonical|reference)_solution|code|completion)$/i;
const PREFIX = /^(?:prefix|test_imports|test_setup_code)$/i;
const ENTRY_POINT = /^(?:entry_point|(?:fn|func|function)_name)$/i;
const PYTHON_TESTS = /(?:^|:)\s*assert\b(?!\.|\(.*\);)|\bself\.assert/m;
const PYTHON_CODE = /^\s*(?:import|from|def|class) .*\n/;

interface CodeTasks {
  entry: BuiltinVerifier;
  system: string;
  fields: TaskDeclaration['fields'];
}

/** Undefined if the file has no tests, or has answers to compare with and no tests that can be run. */
export function codeTasksIn(first: Task, { columns, answerColumn }: Guess, file: string): CodeTasks | undefined {
  const candidates = columns.filter((column) => TESTS.test(column));
  const tests = candidates.find((column) => PYTHON_TESTS.test([first[column]].flat().join('\n')));
  if (!tests) {
    if (candidates.length === 0 || !isBlank(first.answer)) return undefined;
    throw new TrainplaneError(
      'invalid_input',
      `${file} needs a verifier that runs the tests in "${candidates[0]}". builtin:tests runs only Python with assertions, so write one as a plugin.`,
    );
  }
  const named = (names: RegExp) => columns.find((column) => names.test(column));
  const unusual = (column: string | undefined, usual: string) => (column === usual ? undefined : column);
  const code = columns.find((column) => first[column] === first.prompt && PYTHON_CODE.test(String(first.prompt)));
  return {
    entry: 'builtin:tests',
    system: 'Give your solution as Python code in a fenced block.',
    fields: {
      tests,
      entry_point: unusual(named(ENTRY_POINT), 'entry_point'),
      prefix: named(PREFIX) ?? code,
      solution: isBlank(first.solution) ? (named(SOLUTION) ?? answerColumn) : undefined,
    },
  };
}
