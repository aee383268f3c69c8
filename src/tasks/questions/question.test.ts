import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderOf, jsonl } from '../../../test/support/files.ts';
import type { Task } from '../../contract/task.ts';
import type { Declared } from '../columns/columns.ts';
import { readTasks } from '../read-tasks.ts';

async function read(rows: object[] | string, declared: Declared = {}, name = 'a.jsonl') {
  const [tasks, notes] = [[] as Task[], [] as string[]];
  const path = join(folderOf({ [name]: typeof rows === 'string' ? rows : jsonl(rows) }), name);
  for await (const { task } of readTasks(path, name, declared, (note) => notes.push(note))) tasks.push(task);
  return { tasks, notes, task: tasks[0] as Task, answers: tasks.map(({ answer }) => answer) };
}

describe('a template', () => {
  test.each<[string, object, string]>([
    ['{Body} {question}', { Body: 'Ann has 5.', Question: 'How many?' }, 'Ann has 5. How many?'],
    ['{ q.stem } in \\boxed{{}}', { q: { stem: 'Add {1}' } }, 'Add {1} in \\boxed{}'],
    ['{{{n}}} of {nums}', { n: 0, nums: [1, 2] }, '{0} of [1,2]'],
    ['{passage}\n\n{question}', { passage: null, question: 'Why?' }, 'Why?'],
    ['{instruction}\n\n{input}', { instruction: 'Sing.', input: '' }, 'Sing.'],
    ['{a}\n\n{b}\n\n{c}', { a: 'x', b: '', c: 'z' }, 'x\n\nz'],
    ['{facts}\n{prompt}', { facts: ['One.', 'Two.'], prompt: 'def f():\n' }, 'One.\nTwo.\ndef f():\n'],
  ])('%j is filled from %j', async (prompt, row, served) => {
    expect((await read([row], { prompt })).task.prompt).toBe(served);
  });

  test.each<[string, object[], string]>([
    [
      '{Bdy}',
      [{ Body: 'a' }],
      'a.jsonl:1: there is no column "Bdy", which the "prompt" template names. Did you mean "Body"?',
    ],
    ['{a} {b}', [{ a: 'x', b: 'y' }, { a: 'z' }], 'a.jsonl:2: there is no column "b"'],
    ['Solve: {a}', [{ a: ' ' }], 'a.jsonl:1: there is nothing in a'],
    ['{m}', [{ m: [{ role: 'user', content: 'a' }] }], '"m" is a chat'],
  ])('%j is refused for %j', async (prompt, rows, message) => {
    await expect(read(rows, { prompt })).rejects.toThrow(message);
  });

  test('that shows the answer or the solution is warned of', async () => {
    const { notes } = await read([{ q: 'a', answer: 1, solution: 'b' }], { prompt: '{q} {answer} {solution}' });
    expect(notes).toEqual([expect.stringContaining('"answer" in it'), expect.stringContaining('"solution" in it')]);
    const nested = await read([{ item: { ask: 'a', key: 1 } }], { prompt: '{item}', fields: { answer: 'item.key' } });
    expect(nested.notes).toEqual([expect.stringContaining('"item" in it')]);
  });
});

test('system comes first, as it was written, and joins a system message that the row has', async () => {
  const system = 'Use \\boxed{} and {question}.';
  const user = { role: 'user', content: 'Why?' };
  const { tasks } = await read([{ prompt: 'Why?' }, { prompt: [{ role: 'system', content: 'Be brief.' }, user] }], {
    system,
  });
  expect(tasks.map(({ prompt }) => prompt)).toEqual([
    [{ role: 'system', content: system }, user],
    [{ role: 'system', content: `${system}\n\nBe brief.` }, user],
  ]);
});

test("an id comes from the columns that are served, and never from the manifest's words", async () => {
  const row = { story: 'Ann has 5.', question: 'How many?', options: ['4', '5'], a: 1, b: 2 };
  const idOf = async (declared: Declared, changes = {}) => (await read([{ ...row, ...changes }], declared)).task.id;
  expect(await idOf({ prompt: 'Think. {question}', system: 'Be brief.' })).toBe(await idOf({}));

  const told = await idOf({ prompt: '{story} {question}' });
  expect(await idOf({ prompt: 'Q: {question}\nGiven: {story}' })).toBe(told);
  expect(await idOf({ prompt: '{story} {question}' }, { story: 'Ann has 6.' })).not.toBe(told);
  expect(await idOf({ prompt: '{a} - {b}' })).not.toBe(await idOf({ prompt: '{a} - {b}' }, { a: 2, b: 1 }));

  const choices = ['options'];
  const offered = await idOf({ choices });
  expect(await idOf({ choices, prompt: '{options}\n{question}' }, { options: ['A) 5', 'B) 4'] })).toBe(offered);
  expect(await idOf({ choices }, { options: ['4', '6'] })).not.toBe(offered);
});

describe('choices', () => {
  const question = 'Which is a metal?';
  const SERVED = `${question}\n\nA. wool\nB. tin`;

  test.each<[string, object, Declared?]>([
    ['texts', { o: ['wool', 'tin'], answer: 'B' }],
    ['a small letter in brackets', { o: ['wool', 'tin'], answer: '(b)' }],
    ['a letter with its text', { o: ['wool', 'tin'], answer: 'B. tin' }],
    ["the option's text", { o: ['wool', 'tin'], answer: 'Tin' }],
    ['a position past the last from 0', { o: ['wool', 'tin'], answer: 2 }],
    ['a position, as declared', { o: ['wool', 'tin'], answer: 1 }, { answer_form: 'position_from_0' }],
    ['letters of their own', { o: ['A)A)wool', 'B)B)tin'], correct: 'B' }],
    ['letters in brackets', { o: ['(A) wool', '（B）tin'], label: ['B'], answer: null }],
    ['lists of labels and texts', { o: { label: ['1', '2'], text: ['wool', 'tin'] }, answerKey: '2' }],
    [
      'labels out of order',
      {
        o: [
          { label: 'B', text: 'wool' },
          { label: 'A', text: 'tin' },
        ],
        answer: 'A',
      },
    ],
    ['letters of their own out of order', { o: ['(B) wool', '(A) tin'], answer: 'A' }],
    ['keys', { o: { A: 'wool', B: 'tin' }, answer: 'B' }],
    ['JSON in a cell', { o: '["wool", "tin"]', answer: 'B' }],
    ['columns', { A: 'wool', B: 'tin', C: '', answer: 'B' }, { choices: ['A', 'B', 'C'] }],
    ['a prompt that lists them', { question: SERVED, o: ['wool', 'tin'], answer: 'B' }],
    ['a template that places them', { o: ['wool', 'tin'], answer: 'B' }, { prompt: '{question}\n\n{o}' }],
    [
      'a template that letters them',
      { x: 'A) wool', y: 'B) tin', answer: 'B' },
      { choices: ['x', 'y'], prompt: '{question}\n\nA. {x}\nB. {y}' },
    ],
  ])('with %s are served lettered, once, and the answer is the letter', async (_, row, declared) => {
    const { task, notes } = await read([{ question, ...row }], { choices: ['o'], ...declared });
    expect({ ...task, notes }).toMatchObject({ prompt: SERVED, answer: 'B', notes: [] });
  });

  test('are listed although the question mentions them, and keep what only looks like a letter', async () => {
    const rows = [
      { question: 'Is it a cat, or a b dog?', o: ['cat', 'dog'] },
      { question, o: ['A. Smith', 'J. Doe'] },
      { question: [{ role: 'user', content: question }], o: ['a:b', 'b:a'] },
    ];
    expect((await read(rows, { choices: ['o'] })).tasks.map(({ prompt }) => prompt)).toEqual([
      'Is it a cat, or a b dog?\n\nA. cat\nB. dog',
      `${question}\n\nA. A. Smith\nB. J. Doe`,
      [{ role: 'user', content: `${question}\n\nA. a:b\nB. b:a` }],
    ]);
  });

  const answering = (o: unknown, ...answers: unknown[]) =>
    read(
      answers.map((answer, n) => ({ question: `Task ${n}?`, o, answer })),
      { choices: ['o'] },
    );

  test('the whole file shows what its answers are', async () => {
    expect((await answering(['wool', 'tin'], 1, 0)).answers).toEqual(['B', 'A']);
    expect((await answering(['wool', 'tin'], '1', '2')).answers).toEqual(['A', 'B']);
    expect((await answering([2, 1, 70], 1, 70)).answers).toEqual(['B', 'C']);
    expect((await answering([2, 1, 70], 2, 0)).answers).toEqual(['C', 'A']);
    expect((await answering(['B', 'O', 'A'], 'A', 'C')).answers).toEqual(['A', 'C']);
    expect((await answering(['wool', 'tin'], 'A', 'tin', 0, '')).answers).toEqual(['A', 'B', 'A', undefined]);
  });

  test.each<[unknown, unknown[], string]>([
    [['x', 'y', 'z'], [1, 2], 'answer_form: position_from_0  # B\n  answer_form: position_from_1  # A'],
    [['5', '0', '7'], [0], 'answer_form: text  # B\n  answer_form: position_from_0  # A'],
    [['B', 'A'], ['A'], 'answer_form: letter  # A\n  answer_form: text  # B'],
    [['x', 'y'], ['A', 'C'], 'a.jsonl:2: the answer "C" is none of the 2 options'],
    [['x', 'y'], [0, 2], 'has both a 0 and a position past the last'],
    [['x', 'y', 'z'], [[1, 0, 0]], 'names an option twice'],
    [['x'], ['A'], 'a task needs 2 to 26 options, and this has 1'],
    ["['x' 'y']", ['A'], '"o" must be a list of texts'],
    [{ x: 1, yes: 0 }, ['A'], '"o" must be a list of texts'],
  ])('%j with the answers %j is refused', async (options, answers, message) => {
    await expect(answering(options, ...answers)).rejects.toThrow(message);
  });
});

test('an empty answer gives way to the one other answer column that is filled', async () => {
  const rows = [
    { question: 'a', answer: null, label: 'A' },
    { question: 'b', answer: '7', label: 'A' },
    { question: 'c', answer: null, label: 'A', target: 'B' },
  ];
  expect((await read(rows)).answers).toEqual(['A', '7', undefined]);
});

describe('a table with no header', () => {
  test.each([
    ['a.tsv', 'Double 4, please?\t8\nDouble 5?\t10\n', 'columns: [question, answer]'],
    ['a.csv', '2+5,7\n3+5,8\n', 'columns: [question, answer]'],
    ['a.tsv', '一共有多少个苹果？\t十\n还剩多少米？\t三\n', 'columns: [question, answer]'],
    [
      'a.tsv',
      'How many are left?\tFirst we take two from five, and that leaves three.\n'.repeat(2),
      'columns: [question, answer]',
    ],
    [
      'a.csv',
      '1,Tin is a metal.,What is tin?,metal\n2,Oak is a tree.,What is oak?,tree\n',
      'columns: [column_1, context, question, answer]',
    ],
    [
      'a.csv',
      'Tin is,wool,metal,gas,B\nA key is for,input,sound,heat,A\n',
      'columns: [question, A, B, C, answer]\n  choices: [A, B, C]',
    ],
  ])('%s with %j is refused with its columns, and then has both tasks', async (name, content, lines) => {
    await expect(read(content, {}, name)).rejects.toThrow(
      `${name} has no header: its first row is a task. To name its columns, write under "tasks" in environment.yaml:\n  ${lines}`,
    );
    const columns = /\[(.*?)\]/.exec(lines)?.[1]?.split(', ');
    expect((await read(content, { columns }, name)).tasks).toHaveLength(2);
  });

  test('is not taken to be one in silence where its words could be names', async () => {
    await expect(read('cat,chat\ndog,chien\n', {}, 'a.csv')).rejects.toThrow(/prompt: COLUMN.*If line 1 is a task/);
  });

  test('may turn out to have a header, or other widths', async () => {
    const columns = ['question', 'answer'];
    expect(await read('Problem,Result\nWhy?,7\n', { columns }, 'a.csv')).toMatchObject({
      answers: ['7'],
      notes: [expect.stringContaining('this is a header')],
    });
    expect((await read('My tasks,\nWhy?,7\n', { columns }, 'a.csv')).notes).toEqual([
      expect.stringContaining('a title'),
    ]);
    await expect(read('Why?,7,8\n', { columns }, 'a.csv')).rejects.toThrow('3 cells, but "columns" names 2');
  });
});

test.each<[object, string]>([
  [{ code: 'def double(n): return n + n  # twice the number', text: 'Double it.' }, 'fields: {prompt: text}'],
  [{ worked_solution: 'Is it two? It is two, for sure?', riddle: 'Name the even prime.' }, 'fields: {prompt: riddle}'],
  [{ ctx_a: 'A man sits.', ctx: 'A man sits. He' }, 'fields: {prompt: ctx}'],
  [{ rationale: 'It is so, because it is.', n: 1 }, 'fields: {prompt: COLUMN}'],
  [{ question: { stem: 'Why?', choices: [] } }, 'prompt: "{question.stem}"'],
  [{ input: 'cat', instruction: 'Spell it.' }, 'prompt: "{instruction}\\n\\n{input}"'],
])('the hint for %j is %s', async (row, line) => {
  await expect(read([row])).rejects.toThrow(line);
});
