import { expect, test } from 'vitest';
import { environmentFiles, folderOf, jsonl } from '../../../test/support/files.ts';
import { readEnvironmentFolder } from '../../environments/package/read-folder.ts';
import { writeTaskFiles } from '../../environments/package/task-files.ts';
import { groupNamed, groupValueIn } from './group-of.ts';

const rows = (count: number, columns: (index: number) => object) =>
  Array.from({ length: count }, (_, index) => ({
    question: `What is ${index} + 1?`,
    target: index + 1,
    ...columns(index),
  }));

async function warningsOf(group_by: string, tasks: object[], declared = {}): Promise<string[]> {
  const manifest = { tasks: { train: 'train.jsonl', group_by, ...declared } };
  const folder = await readEnvironmentFolder(folderOf(environmentFiles(manifest, { 'train.jsonl': jsonl(tasks) })));
  return (await writeTaskFiles(folder, folderOf())).warnings;
}

test.for([
  ['{"Subject": " number\\ttheory "}', 'subject', 'number theory'],
  ['{"meta": {"level": 2.0}}', 'meta.level', '2'],
  ['{"level": 0}', 'level', '0'],
  ['{"hard": false}', 'hard', 'false'],
  ['{"subject": null}', 'subject', '(none)'],
  ['{}', 'subject', '(none)'],
] as const)('the task %s, by %s, is in the group %s', ([json, column, group]) => {
  expect(groupNamed(groupValueIn(json, column))).toBe(group);
});

test('a column that sorts the tasks passes, also if the template serves it', async () => {
  const tasks = rows(512, (index) => ({ subject: `s${index % 256}` }));
  expect(await warningsOf('subject', tasks)).toEqual([]);
  expect(await warningsOf('subject', tasks, { prompt: '{subject}: {question}' })).toEqual([]);
});

test.for([
  ['subjet', rows(2, () => ({ subject: 'a' })), 'no column "subjet", which "group_by" names. Did you mean "subject"?'],
  ['subject', rows(2, () => ({ subject: ' ' })), 'empty in every task'],
  ['subject', rows(2, () => ({ subject: ['a'] })), 'a list or a mapping'],
  ['subject', rows(2, () => ({ subject: 'a'.repeat(101) })), 'over 100 characters'],
  ['subject', rows(257, (subject) => ({ subject })), 'over 256 different values in the train split'],
  ['Target', rows(2, () => ({})), 'holds the answer'],
  ['answer', rows(2, () => ({})), 'holds the answer'],
  ['question', rows(2, () => ({})), 'holds the question'],
  ['solution', rows(2, () => ({ solution: 'Add.' })), 'holds the solution'],
  ['uid', rows(2, (uid) => ({ uid })), "holds the task's id"],
] as const)('grouping by %s is refused (%#)', async ([column, tasks, problem]) => {
  await expect(warningsOf(column, tasks)).rejects.toThrow(problem);
});

test.for([
  [
    'tasks without a value',
    rows(4, (index) => (index > 1 ? { kind: 'a' } : {})),
    /and 1 more: .* the group "\(none\)"/,
  ],
  ['a value for each task', rows(10, (index) => ({ kind: `k${index}` })), /differs in every task/],
  [
    'the answer by another name',
    rows(10, (index) => ({ target: index % 2, kind: index % 2 ? 'odd' : 'even' })),
    /tell its answer/,
  ],
] as const)('the push warns of %s', async ([, tasks, warning]) => {
  expect(await warningsOf('kind', tasks)).toEqual([expect.stringMatching(warning)]);
});
