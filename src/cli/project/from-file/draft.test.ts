import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { folderOf, jsonl } from '../../../../test/support/files.ts';
import { draftFor } from './draft.ts';
import { manifestText } from './manifest-text.ts';
import { splitFor } from './splits.ts';

const draft = (content: object[] | string, name = 'a.jsonl') =>
  draftFor('a', { eval: join(folderOf({ [name]: typeof content === 'string' ? content : jsonl(content) }), name) });
const SECRET = 'It follows from the periodic table, which says so at some length.';
const METAL = 'Which is a metal?\n\nA. wool\nB. tin';
const question = 'Which is a metal?';

test.each<[string, object[] | string, string, string?]>([
  [
    'a story',
    [{ ID: 'a', Body: 'Ann has 5.', Question: 'How many?', Equation: SECRET, Answer: 5 }],
    'Ann has 5.\n\nHow many?',
  ],
  ['a rationale', [{ question, options: ['A)wool', 'B)tin'], rationale: SECRET, correct: 'B' }], METAL],
  ["a model's replies", [{ question, options: ['wool', 'tin'], answer: 'B', reply: SECRET, text: SECRET }], METAL],
  [
    'numbered answers to choose from',
    [{ question, mc_answer1: 'wool', mc_answer2: 'tin', correct_answer_num: '2' }],
    METAL,
  ],
  ['targets to choose from', [{ inputs: question, targets: ['tin'], multiple_choice_targets: ['wool', 'tin'] }], METAL],
  ['the right option by name', [{ question: 'How many?', answer_option: 'two', answer: 2 }], 'How many?'],
  ["an explanation's context", [{ question: 'How many?', explanation_context: SECRET, answer: 2 }], 'How many?'],
  ['a null answer', [{ passage: null, question, options: ['wool', 'tin'], label: 'B', answer: null }], METAL],
  ['a nested question', [{ question: { stem: question, choices: { A: 'wool', B: 'tin' } }, answerKey: 'B' }], METAL],
  ['an index and lettered columns', `,Question,A,B,Answer\n0,${question},wool,tin,B\n`, METAL, 'a.csv'],
  ['no header', `${question},wool,tin,B\nWhich is a fibre?,wool,tin,A\n`, METAL, 'a.csv'],
  [
    'a text in halves',
    [{ ctx_a: 'A man sits.', ctx_b: 'he', ctx: 'A man sits. He', endings: ['reads.', 'melts.'], label: 0 }],
    'A man sits. He\n\nA. reads.\nB. melts.',
  ],
  [
    'an input',
    [{ instruction: 'Count them.', input: 'a b', output: '2', text: `Count them. ${SECRET}` }],
    'Count them.\n\na b',
  ],
  ['spans', [{ question: 'How many?', passage: 'Two.', answers_spans: { spans: ['2'] } }], 'Two.\n\nHow many?'],
  [
    'a chat',
    [{ messages: ['user', 'assistant'].map((role, n) => ({ role, content: n ? '2' : 'How many?' })) }],
    'How many?',
  ],
])('a file with %s is served whole, and nothing more', async (_, content, prompt, name) => {
  const { preview, warnings, verifier, tasks } = await draft(content, name);
  expect({ prompt: preview.prompt, warnings, hidden: tasks.hidden }).toEqual({ prompt, warnings: [] });
  expect(verifier).toBe(tasks.choices ? 'builtin:choice' : 'builtin:number');
  expect(JSON.stringify(preview)).not.toContain(SECRET);
});

test('an answer of several spans is warned of, since any one of them scores', async () => {
  const { warnings } = await draft([{ question: 'Who played?', answers_spans: { spans: ['Bears', 'Lions'] } }]);
  expect(warnings).toEqual([expect.stringContaining('builtin:text accepts any one of them')]);
});

test('a column that is named like a group is offered in a comment', async () => {
  const { tasks, verifier, groupColumn } = await draft([{ question: 'How many?', Level: 'easy', answer: 2 }]);
  const text = manifestText('a', tasks, verifier, groupColumn);
  expect(parse(text).tasks).not.toHaveProperty('group_by');
  expect(parse(text.replace('# group_by', 'group_by')).tasks.group_by).toBe('Level');
  expect((await draft([{ question: 'How many?', answer: 2 }])).groupColumn).toBeUndefined();
});

test('a solution is the reference only if it boxes the answer', async () => {
  const fieldsFor = async (Solution: string) =>
    (await draft([{ Problem: '30 + 3?', Solution, Answer: 33 }])).tasks.fields;
  expect(await fieldsFor('It is $\\boxed{33}$.')).toBeUndefined();
  expect(await fieldsFor('It is 33, after 2 steps.')).toMatchObject({ answer: 'Answer', solution: 'Answer' });
});

test.each([
  [
    { prompt: 'def f(n):\n', entry_point: 'f', canonical_solution: '  return 2', test: 'def check(f): assert f(1)' },
    { tests: 'test', prefix: 'prompt', solution: 'canonical_solution' },
  ],
  [
    { text: 'Write f.', code: 'def f(n): return 2', test_list: ['assert f(1) == 2'], test_imports: [] },
    { prompt: 'text', tests: 'test_list', prefix: 'test_imports', solution: 'code' },
  ],
])('%j is scored by its tests', async (row, fields) => {
  const { verifier, tasks, warnings, preview } = await draft([row]);
  expect([verifier, tasks.fields, warnings]).toEqual(['builtin:tests', fields, []]);
  expect(JSON.stringify(preview)).not.toMatch(/assert|return 2/);
});

test.each<[object, string]>([
  [{ question, input_output: '{"inputs": ["1"], "outputs": ["2"]}' }, 'runs the tests in "input_output"'],
  [{ instruction: 'Write an essay.', output: SECRET.repeat(3) }, 'needs a rubric or a plugin'],
  [{ question, response: SECRET }, 'has no answer for 1 of its 1 tasks'],
  [{ question, 'Correct Answer': 'tin', 'Incorrect Answer 1': 'wool' }, 'Shuffle them into one list'],
  [{ question, options: ['tin', 'wool', 'zinc'], answer: ['A', 'C'] }, 'several right options'],
  [{ question, choices: "['wool', 'tin']", answer_index: 1 }, 'are not a JSON list'],
  [{ question, options: ['wool', 'tin'], answer: 1 }, 'answer_form: position_from_0'],
])('%j is refused with what it needs, and a manifest to start from', async (row, need) => {
  const { message } = await draft([row]).catch((error) => error);
  expect(message).toContain(need);
  expect(message).toContain('    eval: a.jsonl');
});

test('only a file that is named for training is trained on unasked', () => {
  const names = [
    'train.jsonl',
    'x/math_Train-00.parquet',
    'test.jsonl',
    'train/a.csv',
    'constraints.csv',
    'train_dev.csv',
  ];
  expect(names.map(splitFor)).toEqual(['train', 'train', 'eval', 'eval', 'eval', 'eval']);
});
