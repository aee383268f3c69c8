import { join } from 'node:path';
import { expect, test } from 'vitest';
import { environmentFiles, folderOf, jsonl } from '../../../test/support/files.ts';
import { INSTALL_ROOT } from '../../installation/installation.ts';
import { readEnvironmentFolder } from './read-folder.ts';
import { writeTaskFiles } from './task-files.ts';

const write = async (dir: string) => writeTaskFiles(await readEnvironmentFolder(dir), folderOf());

async function warningsFor(train: unknown[], held: unknown[]): Promise<string[]> {
  const file = (prompts: unknown[]) => jsonl(prompts.map((prompt) => ({ prompt, answer: 1 })));
  return (await write(folderOf(environmentFiles({}, { 'train.jsonl': file(train), 'eval.jsonl': file(held) }))))
    .warnings;
}

const TRAIN = [
  'A ferry crosses the lake in 40 minutes and waits 10 minutes at each pier. How many crossings does it make in 5 hours?',
  '果园里有苹果树120棵，梨树比苹果树少35棵，桃树是梨树的2倍。果园里一共有多少棵果树？',
  'Ann reads 12 pages a day. Her book has 300 pages. When does she finish?',
  '一根绳子长18米，剪去三分之一后还剩多少米？',
];
const REWORDED = [
  '果园里种了苹果树150棵，梨树比苹果树少20棵，桃树是梨树的2倍。请问果园里一共有多少棵果树？',
  'A boat crosses the river in 40 minutes and waits 10 minutes at each pier. How many crossings does it make in a day?',
];
const UNRELATED = [
  'A jar holds 9 marbles. How many do 7 jars hold?',
  '小华每分钟走60米，从家到学校用了15分钟，两地相距多远？',
];
const INSTRUCTIONS =
  'Solve the following problem step by step, check your working carefully, and put the final answer in a box. ' +
  '请一步一步地认真思考下面的问题，仔细检查每一步计算，并把最终答案写在方框里。';

test.each([
  ['as they are', (text: string) => text],
  ['in a template', (text: string) => `${INSTRUCTIONS}\n${text}`],
  [
    'below a system prompt',
    (content: string) => [
      { role: 'system', content: INSTRUCTIONS },
      { role: 'user', content },
    ],
  ],
])('with prompts %s, reworded tasks are warned of, and no others', async (_, wrap) => {
  const warnings = await warningsFor(TRAIN.map(wrap), [...UNRELATED, ...REWORDED].map(wrap));
  expect(warnings.map((warning) => warning.split(' (')[0]).sort()).toEqual([
    'eval.jsonl:3 is a near-duplicate of train.jsonl:2',
    'eval.jsonl:4 is a near-duplicate of train.jsonl:1',
  ]);
});

test('many near-duplicates are counted, not listed', async () => {
  const train = Array.from({ length: 100 }, (_, n) =>
    Array.from({ length: 12 }, (_, word) => 100 * n + word).join(' '),
  );
  const warnings = await warningsFor(
    train,
    train.map((prompt) => `${prompt} again`),
  );
  expect(warnings).toHaveLength(26);
  expect(warnings.at(-1)).toContain('75 more pairs');
});

test("the calculator's sentence patterns raise few warnings", async () => {
  const { warnings } = await write(join(INSTALL_ROOT, 'examples/calculator/environments/calculator-tasks'));
  expect(warnings.length).toBeLessThanOrEqual(3);
});

test('a task that is repeated within a split is kept, with a warning', async () => {
  const train = jsonl(['a', 'b', 'A ', 'b'].map((prompt) => ({ prompt, answer: 1 })));
  expect(await write(folderOf(environmentFiles({}, { 'train.jsonl': train })))).toMatchObject({
    splits: { train: 4 },
    warnings: ['train.jsonl:3 and 1 more: an earlier task of the split is repeated, and both are kept.'],
  });
});

test('a column tells two tasks apart only if it is among the inputs', async () => {
  const files = { 'train.csv': 'prompt,board,answer\nMove.,xo,1', 'eval.csv': 'prompt,board,answer\nMove.,ox,2' };
  const pushWith = (inputs?: string[]) =>
    write(folderOf(environmentFiles({ tasks: { train: 'train.csv', eval: 'eval.csv', inputs } }, files)));
  await expect(pushWith()).rejects.toMatchObject({ code: 'split_overlap' });
  expect(await pushWith(['board'])).toEqual({ splits: { train: 1, eval: 1 }, warnings: [] });
});

test('every task in both splits is counted and placed, across formats and spellings', async () => {
  const files = {
    'train.jsonl': jsonl(['a', 'Café 1?', '二加二？'].map((prompt, id) => ({ id, prompt }))),
    'eval.csv': 'Held out\nid;Question;level\n7;二 加 二?;1\n8;b;1\n9; CAFE\u0301  １ ?;2\n',
  };
  const refusal = write(folderOf(environmentFiles({ tasks: { train: 'train.jsonl', eval: 'eval.csv' } }, files)));
  await expect(refusal).rejects.toMatchObject({
    code: 'split_overlap',
    message: expect.stringMatching(
      /^eval.csv:3 .* train.jsonl:3, .*tasks.inputs.*\n2 eval tasks.*eval.csv:5 .* train.jsonl:2$/s,
    ),
  });
});
