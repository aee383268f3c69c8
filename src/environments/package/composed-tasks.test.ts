import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { environmentFiles, type Files, folderOf, jsonl } from '../../../test/support/files.ts';
import { findTasks, fingerprintComposedTasks, fingerprintFiles } from '../../tasks/fingerprints/index.ts';
import { COMPOSED_EVAL_FILE } from '../bundle.ts';
import { readEnvironmentFolder } from './read-folder.ts';
import { writeTaskFiles } from './task-files.ts';

const verifier = { kind: 'plugin', entry: 'builtin:exact' };

async function write(tasks: object, files: Files) {
  const bundle = folderOf();
  const summary = await writeTaskFiles(
    await readEnvironmentFolder(folderOf(environmentFiles({ tasks, verifier }, files))),
    bundle,
  );
  return { ...summary, bundle, text: (split: string) => readFileSync(join(bundle, `${split}.jsonl`), 'utf8') };
}
const held = (rows: object[], keys = {}) => write({ eval: 'eval.jsonl', ...keys }, { 'eval.jsonl': jsonl(rows) });

describe('a column that the policy will not see', () => {
  const row = { question: 'Which conducts?', answer: 'A' };

  test.each<[object, string[], string]>([
    [{ Body: 'Tin does.' }, ['"Body"'], 'Tin does.\n\nWhich conducts?'],
    [{ A: 'tin', B: 'wool', C: 'oak' }, ['"A", "B", "C"'], 'Which conducts?\n\nA. tin\nB. wool\nC. oak'],
    [{ option_1: 'tin', option_2: 'wool' }, ['"option_1", "option_2"'], 'Which conducts?\n\nA. tin\nB. wool'],
    [{ picks: ['(A)tin', '(B)wool'] }, ['"picks"'], 'Which conducts?\n\nA. tin\nB. wool'],
    [{ options: 'a ) tin , b ) wool' }, ['"options"'], 'Which conducts?\n\na ) tin , b ) wool'],
    [
      { passage: 'Tin does.', context: 'In class.', choices: { label: ['A', 'B'], text: ['tin', 'wool'] } },
      ['"passage"', '"context"', '"choices"'],
      'Tin does.\n\nIn class.\n\nWhich conducts?\n\nA. tin\nB. wool',
    ],
  ])('%j is named, with the line that serves it', async (columns, names, prompt) => {
    const rows = [{ ...row, ...columns }];
    const { warnings, unserved } = await held(rows);
    expect(warnings).toEqual(names.map((name) => expect.stringMatching(`^eval.jsonl:1: the columns? ${name} look`)));
    expect(unserved).toEqual(warnings);

    const served = await held(rows, Object.assign({}, ...warnings.map((one) => parse(one.split('\n')[1] ?? ''))));
    expect({ ...served, ...JSON.parse(served.text('eval')) }).toMatchObject({ warnings: [], prompt });
    expect((await held(rows, { hidden: Object.keys(columns) })).warnings).toEqual([]);
  });

  const story = 'Tin carries a current well, and wool does not.';
  const essay = `${story} `.repeat(4).trim();

  test.each<[object, string]>([
    [{ reading: story, ...row }, `${story}\n\nWhich conducts?`],
    [{ ...row, reading: essay }, `${essay}\n\nWhich conducts?`],
    [{ question: 'Which does the text name?', answer: 'A', reading: [story] }, `${story}\n\nWhich does the text name?`],
  ])('is found by its text where its name is unusual (%#)', async (task, prompt) => {
    const { unserved = [] } = await held([task]);
    expect(unserved).toEqual([expect.stringContaining('the column "reading" looks')]);
    const served = await held([task], parse(unserved[0]?.split('\n')[1] ?? ''));
    expect({ ...served, ...JSON.parse(served.text('eval')) }).toMatchObject({ warnings: [], prompt });
  });

  test('is not prose that explains the answer, repeats the question or may be there for a plugin', async () => {
    const prose = { exp: essay, rationale: essay, why: `${essay} The answer is A.`, all: `${row.question} ${essay}` };
    expect((await held([{ ...prose, ...row, aside: story }])).warnings).toEqual([]);
    const manifest = { tasks: { eval: 'a.jsonl' }, verifier: { kind: 'plugin', entry: 'plugin/verify.py:verify' } };
    const files = { 'a.jsonl': jsonl([{ reading: essay, ...row }]), 'plugin/verify.py': '' };
    const folder = await readEnvironmentFolder(folderOf(environmentFiles(manifest, files)));
    expect((await writeTaskFiles(folder, folderOf())).warnings).toEqual([]);
  });

  test('is not put in a template if it may mark the right option', async () => {
    const { warnings } = await held([{ ...row, mc1_targets: { choices: ['tin', 'wool'], labels: [1, 0] } }]);
    expect(warnings).toEqual([expect.stringMatching(/"mc1_targets".*rewrite the options as a JSON list/)]);
  });

  test('is not metadata, a solution, an empty cell or what the prompt has already', async () => {
    const names =
      `idx question_id question_type level type category subject title source url rationale explanation Equation
      solution reply pred text original_question context_length a b answer_1 answer_2`.split(/\s+/);
    const columns = Object.fromEntries(names.map((name) => [name, `Some words about ${name}.`]));
    const shown = { passage: null, context: '', ctx_b: 'WHICH  conducts', options: ['(A) which', '(B) conducts'] };
    expect((await held([{ ...row, ...columns, ...shown }])).warnings).toEqual([]);
  });
});

test.each([
  [{}, 'name a task file under "train", "eval" or both'],
  [{ eval: 'eval.jsonl', prompt: '{prompt} in \\boxed{}' }, 'tasks.prompt: "{}" names no column'],
  [{ eval: 'eval.jsonl', prompt: '{prompt' }, 'tasks.prompt: "{" names no column'],
  [{ eval: 'eval.jsonl', prompt: 'Solve it.' }, 'this uses no column'],
  [{ eval: 'eval.jsonl', prompt: { question: null } }, 'Put the text in quotes'],
  [{ eval: 'eval.jsonl', system: 'Use \boxed{}' }, 'use single quotes'],
  [{ eval: 'eval.jsonl', prompt: '{prompt}', hidden: ['prompt'] }, 'Take it out of one of the two'],
  [{ eval: 'eval.jsonl', prompt: '{passage}', fields: { prompt: 'ask' } }, '"ask" would not be served'],
  [{ eval: 'eval.jsonl', answer_form: 'text' }, 'Add those, or remove the key'],
  [{ eval: 'eval.jsonl', encoding: 'korean-ish' }, '"korean-ish" is not known'],
])('the keys %j are refused', async (tasks, message) => {
  await expect(write(tasks, {})).rejects.toThrow(message);
});

test('a file that is not UTF-8 is warned of, until its encoding is declared', async () => {
  const files = { 'a.csv': iconv.encode('question,answer\n바다는 무슨 색입니까?,파란색\n', 'euc-kr') };
  const [guessed, declared] = [
    await write({ eval: 'a.csv' }, files),
    await write({ eval: 'a.csv', encoding: 'euc-kr' }, files),
  ];
  expect(guessed.warnings).toEqual([expect.stringMatching(/^a.csv: this file is not UTF-8.*"encoding: cp949"/)]);
  expect(JSON.parse(guessed.text('eval')).answer).toBe('파란색');
  expect([declared.text('eval'), declared.warnings]).toEqual([guessed.text('eval'), []]);
});

test("one split's positions show how the other's count", async () => {
  const file = (question: string, answer: number) => jsonl([{ question, o: ['x', 'y', 'z'], answer }]);
  const files = { 'train.jsonl': file('One?', 0), 'eval.jsonl': file('Two?', 1) };
  const { text } = await write({ train: 'train.jsonl', eval: 'eval.jsonl', choices: 'o' }, files);
  expect(JSON.parse(text('eval')).answer).toBe('B');
});

test('splits overlap where their columns do, whatever the order of the options', async () => {
  const file = (...o: string[]) => jsonl([{ question: 'Which is true?', o, answer: 'A' }]);
  const both = (evaluation: string) =>
    write(
      { train: 'train.jsonl', eval: 'eval.jsonl', choices: 'o' },
      { 'train.jsonl': file('x', 'y'), 'eval.jsonl': evaluation },
    );
  await expect(both(file('y', 'x'))).rejects.toMatchObject({ code: 'split_overlap' });
  expect((await both(file('x', 'z'))).warnings).toEqual([]);
});

describe('a composed eval task', () => {
  async function isIn(row: object, keys: object, content: string | Buffer, name = 'a.jsonl') {
    const { bundle } = await held([row], { system: 'You are a careful assistant.', ...keys });
    await fingerprintComposedTasks(join(bundle, COMPOSED_EVAL_FILE), keys, join(bundle, 'tasks'));
    await fingerprintFiles(folderOf({ [name]: content }), [name], join(bundle, 'content'));
    return (await findTasks(join(bundle, 'tasks'), join(bundle, 'content'))).length > 0;
  }
  const [body, question] = ['Ines has 5 plums and buys 4 at the market', 'How many plums has she now?'];
  const story = [
    { body, question, subject: 'sums' },
    { prompt: 'On {subject}. Read: {body}\nThen say: {question}' },
  ] as const;
  const options = ['(A)tin', '(B)wool'];
  const stock = [{ question: 'Which of the following is a metal?', options }, { choices: ['options'] }] as const;
  const specific = [{ question: 'What is a can of beans lined with?', options }, { choices: ['options'] }] as const;
  const long = [
    { question: `${body}, and puts them in a can. ${specific[0].question}`, options },
    specific[1],
  ] as const;
  const sum = [{ left: 17, right: 25 }, { prompt: 'What is {left} added to {right}?' }] as const;
  const prime = [{ number: 17 }, { prompt: 'Is {number} a prime number?' }] as const;

  const facts = [{ facts: [body, 'She eats none of them'], question }, { prompt: '{facts}\n{question}' }] as const;
  const pages = [{ pages: { title: ['Ines'], lines: [[body]] }, question }, { prompt: '{pages}\n{question}' }] as const;
  const counts = [{ question: 'How many legs has a spider?', options: [6, 8] }, specific[1]] as const;
  const inCell = [{ ...stock[0], options: '["tin", "wool"]' }, stock[1]] as const;

  test.each<[readonly [object, object], object, boolean]>([
    [facts, facts[0], true],
    [facts, { facts: [body, 'She eats two of them'], question }, false],
    [pages, pages[0], true],
    [counts, counts[0], true],
    [counts, { ...counts[0], options: [4, 8] }, false],
    [inCell, inCell[0], true],
    [story, { story: body, ask: question }, true],
    [story, { text: `${body} ${question}` }, true],
    [story, { text: `Question: ${question}\nFacts: ${body}\nAnswer:` }, true],
    [story, { body: 'Bo has 2 plums.', question }, false],
    [story, { text: 'You are a careful assistant. On sums. Read: Then say:' }, false],
    [stock, stock[0], true],
    [stock, { q: stock[0].question, A: 'wool', B: 'tin' }, true],
    [stock, { text: `Choose. ${stock[0].question}\n(A) tin\n(B) wool\nAnswer:` }, true],
    [stock, { q: stock[0].question, options: ['zinc', 'wool'] }, false],
    [specific, { prompt: specific[0].question }, true],
    [specific, specific[0], true],
    [specific, { ...specific[0], options: ['zinc', 'wool'] }, false],
    [long, { ...long[0], options: ['zinc', 'wool'] }, true],
    [sum, { left: '17', right: '25' }, true],
    [sum, { text: 'What is 17 added to 25?' }, true],
    [sum, { left: 25, right: 17, id: 17 }, false],
    [prime, { number: 17 }, true],
    [prime, { number: 4, answer: 17 }, false],
  ])('%j in %j: %s', async ([row, keys], content, expected) => {
    expect(await isIn(row, keys, jsonl([content]))).toBe(expected);
  });

  test('is not found by an instruction that it shares, where a column named like a topic tells it apart', async () => {
    const keys = { prompt: '{instruction}\n{source}' };
    const row = (source: string) => ({ instruction: 'Translate this sentence into French.', source, answer: 'Oui' });
    const { bundle } = await held([row('The cat sleeps on the roof.'), row('It rains every Sunday.')], keys);
    await fingerprintComposedTasks(join(bundle, COMPOSED_EVAL_FILE), keys, join(bundle, 'tasks'));
    const content = folderOf({ 'a.jsonl': jsonl([row('We have no bananas.'), row('It rains every Sunday.')]) });
    await fingerprintFiles(content, ['a.jsonl'], join(bundle, 'content'));
    expect(await findTasks(join(bundle, 'tasks'), join(bundle, 'content'))).toEqual([
      { taskIndex: 1, path: 'a.jsonl', line: 2 },
    ]);
  });

  test("is found in another environment's train split, under any template", async () => {
    const row = { prompt: 'name the longest river in the world' };
    const other = await write(
      { train: 'train.jsonl', prompt: 'please {prompt} for me' },
      { 'train.jsonl': jsonl([row]) },
    );
    expect(await isIn(row, { prompt: 'Now {prompt}.' }, other.text('train'))).toBe(true);
  });

  test.each([
    ['EUC-KR', '바다는 무슨 색입니까?', (text: string) => iconv.encode(text, 'euc-kr')],
    ['GBK that passes for EUC-JP', '长江', (text: string) => iconv.encode(text, 'gbk')],
    [
      'UTF-8 with a damaged byte',
      '海是什么颜色的？',
      (text: string) => Buffer.concat([Buffer.from(text), Buffer.from([0x92, 10])]),
    ],
  ])('is found in %s', async (_, prompt, encode) => {
    expect(await isIn({ prompt }, {}, encode(`question,answer\n${prompt},2\n`), 'a.csv')).toBe(true);
  });
});
