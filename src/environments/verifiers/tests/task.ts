// What builtin:tests reads of a task.
import { publicTask, type Task } from '../../../contract/task.ts';

export const NO_TESTS = 'the task has no "tests" that are text or a list of texts';
const NAME_THE_COLUMN = 'Name their column under "tasks", as in "fields: {tests: COLUMN}"';

export interface CodeTests {
  tests: string;
  prefix: string;
  entry_points: string[];
}

/** Every command of a list must pass. */
export function commandOf(task: Task): string | undefined {
  const commands = testsOf(task);
  return commands?.length === 1 ? commands[0] : commands?.map((command) => `{ ${command}\n}`).join(' && ');
}

export function codeTestsOf(task: Task): CodeTests | undefined {
  const tests = testsOf(task)?.join('\n');
  if (tests === undefined) return undefined;
  const names = linesOf(task.entry_point)?.split(/[\n,](?![^(]*\))/) ?? [];
  const entryPoints = names.map((name) => name.trim()).filter(Boolean);
  return { tests, prefix: linesOf(task.prefix) ?? promptAsPrefix(task, entryPoints), entry_points: entryPoints };
}

export function codeTestsWarning(task: Task): string | undefined {
  const read = codeTestsOf(task);
  if (!read) return missingTestsWarning(task);
  const { tests, prefix, entry_points: entryPoints } = read;
  if (!/assert|raise/.test(tests))
    return 'the tests assert nothing. Without a workspace, builtin:tests runs them as Python, and a reply passes unless they raise';
  const isCheckLeftToUs = /^def check\(\w/m.test(tests) && tests.split(/\bcheck\(/).length === 2;
  if (isCheckLeftToUs && entryPoints.length === 0 && !/\bdef /.test(prefix))
    return 'the tests define check(candidate), and the task has no entry_point to call it with, so its episodes will fault. Name its column under "tasks", as in "fields: {entry_point: COLUMN}"';
  const called = [...entryPoints, ...(tests.match(/\w+(?=\()/g) ?? [])].flatMap((name) => name.match(/\w+/g) ?? []);
  const shown = new Set(JSON.stringify(publicTask(task).messages).split(/\\[nt]|\W+/));
  if (called.length > 0 && !called.some((name) => shown.has(name)))
    return 'the prompt names no function that the tests call, so the policy must guess the name. Put the signature or one example in the "prompt" template';
  return undefined;
}

export function missingTestsWarning(task: Task): string | undefined {
  return testsOf(task) === undefined ? `${NO_TESTS}, so its episodes will fault. ${NAME_THE_COLUMN}` : undefined;
}

/** HumanEval calls the column `test`, and MBPP `test_list`. */
function testsOf(task: Task): string[] | undefined {
  const tests = task.tests ?? task.test ?? task.test_list;
  return linesOf(tests)?.trim() ? ([tests].flat() as string[]).filter((part) => part.trim()) : undefined;
}

/** A prompt that is itself the start of the entry point's code, as HumanEval's is, need not be named as the prefix. */
function promptAsPrefix({ prompt, original_prompt: original }: Task, entryPoints: string[]): string {
  const text = original ?? prompt;
  if (typeof text !== 'string' || !/^\s*(?:import|from|def) /.test(text) || text.includes('\n```')) return '';
  return entryPoints.some((name) => `\n${text}`.includes(`\ndef ${name}(`)) ? text : '';
}

function linesOf(value: unknown): string | undefined {
  const lines = [value].flat();
  return lines.every((line) => typeof line === 'string') ? lines.join('\n') : undefined;
}
