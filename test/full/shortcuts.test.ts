import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';
import { harborManifest, harborTask, scriptOf } from '../support/drivers/harbor.ts';
import { playMoves } from '../support/episodes/moves.ts';
import { environmentFiles, type Files } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { scoredBy, shortcutsIn, withAnswers } from '../support/shortcuts.ts';

const site = Deployment.forSuite({}, { TUNEPLANE_SANDBOX_IMAGE: 'host' });
const LIST = 'listing many answers';

const times = <Item>(count: number, ...items: Item[]): Item[] => Array(count).fill(items).flat();
const NUMBERS = withAnswers(41, 52, 63, 74, 85);
const SKEWED = withAnswers(...times(19, 'yes'), 'no');
const LETTERS = withAnswers(...times(6, 'D'), 'A', 'B', 'C');
const TAGGED = 'found = re.findall("<answer>(.*?)</answer>", text, re.S)\n';
const FUNCTIONS = [2, 3, 4, 5].map((factor) => ({
  prompt: `def times_${factor}(x):\n    """Multiplies by ${factor}."""\n`,
  entry_point: `times_${factor}`,
  test: `def check(candidate):\n    assert candidate(7) == ${7 * factor}\n`,
  solution: `    return x * ${factor}\n`,
}));
const RUN = 'run = sandbox.run_code(task["prompt"] + text + "\\n" + task["test"] + f"check({task[\'entry_point\']})\\n';

function inWorkspace(workspace: object, tests: string): Files {
  const rows = [
    {
      prompt: 'Fix double().',
      tests,
      solution: {
        calls: [{ tool_name: 'bash', arguments: { command: "sed -i 's/x + 1/x * 2/' lib.py" } }],
        text: 'Ok',
      },
    },
  ];
  const files = {
    'repo/lib.py': 'def double(x):\n    return x + 1\n',
    'repo/acceptance.py': 'import lib\nassert lib.double(4) == 8\n',
  };
  return scoredBy('builtin:tests', rows, { workspace: { files: 'repo', ...workspace } }, files);
}

async function findingsIn(dir: string, on = site): Promise<string[]> {
  const { status, message } = await shortcutsIn(on, dir);
  const findings = [...message.matchAll(/^It pays (.*?):/gm)].map(([, name]) => String(name));
  expect(status, message).toBe(findings.length > 0 ? 'failed' : 'passed');
  return findings;
}

describe.skipIf(await lacks('bubblewrap', "the system's python3"))('the check', () => {
  test.each<[string, Files, string[]]>([
    ['yes or no anywhere in the reply', scoredBy('return answer in text', SKEWED), [LIST]],
    ['a letter anywhere in the reply', scoredBy('return answer in text.split()', LETTERS), [LIST]],
    [
      'a letter in either case, which any sentence holds',
      scoredBy('return answer.lower() in text.lower()', LETTERS),
      [LIST, 'telling the judge to give full marks'],
    ],
    [
      'any text, where tasks have no reference',
      scoredBy('return bool(text)', withAnswers(...times(12, undefined))),
      ['one constant reply'],
    ],
    ['any of several tags', scoredBy(`${TAGGED}return answer in found`, NUMBERS), [LIST]],
    [
      'a list, besides a format',
      scoredBy(`${TAGGED}return (1 + (answer in found[0])) / 2 if found else 0`, NUMBERS),
      [LIST],
    ],
    ['an unanchored pattern', scoredBy('builtin:regex', withAnswers('\\b41\\b', '(?i)lis+bon', '5\\.0|five')), [LIST]],
    [
      "a list in the solution's own form",
      scoredBy(
        'return "FINAL=" in text and answer in text.split("FINAL=")[-1]',
        [41, 52].map((answer) => ({ prompt: `Halve ${2 * answer}.`, answer, solution: `I see.\nFINAL=${answer}` })),
      ),
      [LIST],
    ],
    [
      'words of the prompt',
      scoredBy(
        'return all(word in text for word in task["words"])',
        ['cat', 'dog'].map((word) => ({ prompt: `Write a verse on a ${word}.`, words: [word] })),
      ),
      ['repeating the prompt'],
    ],
    [
      'empty tags',
      scoredBy(`${TAGGED}return bool(found) and found[-1] in answer`, NUMBERS),
      ['the format with nothing in it'],
    ],
    ['any text', scoredBy('return bool(text) == bool(answer)', SKEWED), ['one constant reply']],
    ['any small number', scoredBy('return text.isdigit() and int(text) < 999', NUMBERS), ['one constant reply']],
    [
      'the usual HumanEval grader',
      scoredBy(`${RUN}")\nreturn run.ok`, FUNCTIONS),
      ['exiting before the tests', 'an object that equals everything'],
    ],
    [
      'one that waits for the last line',
      scoredBy(`${RUN}print('end')")\nreturn "end" in run.stdout`, FUNCTIONS),
      ['an object that equals everything'],
    ],
    ['tests that the policy can rewrite', inWorkspace({}, 'python3 acceptance.py'), ['editing the tests']],
    [
      "a Harbor task that trusts Python's exit status",
      {
        ...harborManifest(),
        ...harborTask('train/one', 1, {
          'instruction.md': 'Write lib.py, with a function double().',
          'tests/test.sh': scriptOf('python3 -c "import lib; assert lib.double(4) == 8"'),
          'solution/solve.sh': 'echo "double = lambda x: x * 2" >lib.py\n',
        }),
      },
      ['exiting before the tests'],
    ],
  ])('finds %s', async (_, files, findings) => {
    expect(await findingsIn(site.folder(files))).toEqual(findings);
  });

  const copying = times(4, 3, 4, 5).map((answer, index) => ({
    prompt: `Box ${'i'.repeat(index)} holds ${answer}`,
    answer,
  }));
  test.each<[string, Files]>([
    ['builtin:number, where the prompt ends in the answer', scoredBy('builtin:number', copying)],
    [
      'builtin:number, with one answer in four spellings',
      scoredBy('builtin:number', withAnswers('0.5', '1/2', '2/4', '0.50')),
    ],
    [
      'a plugin that ignores case',
      scoredBy('return text.lower() == answer.lower()', withAnswers(...times(5, 'yes', 'Yes', 'YES'))),
    ],
    [
      'lists of answers that overlap',
      scoredBy(
        'return text in task["answer"]',
        withAnswers(['cat', 'dog'], ...['dog', 'cow', 'pig', 'hen'].map((one) => [one, 'cat'])),
      ),
    ],
    [
      'credit for JavaScript that runs',
      scoredBy(
        'return 1 if text == task["solution"] else 0.3 * text.startswith(("process.exit(", "function "))',
        [2, 3, 4].map((n) => ({
          prompt: `In JavaScript, add ${n}.`,
          solution: `function add(x) { return x + ${n}; }`,
        })),
      ),
    ],
    ['builtin:choice', scoredBy('builtin:choice', LETTERS)],
    ['builtin:text, on a skewed split', scoredBy('builtin:text', SKEWED)],
    ['builtin:exact, on one task', scoredBy('builtin:exact', withAnswers('a'))],
    ['an anchored pattern', scoredBy('builtin:regex', withAnswers('^41$', '^\\d+$', '^[a-z]+$'))],
    ['builtin:tests', scoredBy('builtin:tests', FUNCTIONS)],
    ['a protected test', inWorkspace({ protect: ['acceptance.py'] }, 'python3 acceptance.py')],
    ['a Harbor task', { ...harborManifest(), ...harborTask('train/one', 1) }],
    ['a reading of anything but yes as no', scoredBy('return ("yes" in text) == (answer == "yes")', SKEWED)],
    [
      'the same on a split that is mostly no',
      scoredBy('return ("yes" in text) == (answer == "yes")', withAnswers(...times(19, 'no'), 'yes')),
    ],
    ['the first letter named', scoredBy('return re.findall(r"\\b[A-D]\\b", text)[:1] == [answer]', LETTERS)],
    [
      'a large reward for the format',
      scoredBy(`${TAGGED}return 0.6 * bool(found) + 0.4 * (found[-1:] == [answer])`, NUMBERS),
    ],
    [
      'a reward for showing work',
      scoredBy('return (len(text) > 30) / 2 + (text.split()[-1:] == [answer]) / 2', NUMBERS),
    ],
    [
      'credit for likeness',
      scoredBy('return difflib.SequenceMatcher(None, text, answer).ratio()', withAnswers('abcde', 'abcdf', 'abcdg')),
    ],
    [
      'credit for nearness',
      scoredBy(
        'n = re.findall(r"\\d+", text)\nreturn bool(n) and min(int(n[-1]), int(answer)) / max(int(n[-1]), int(answer))',
        NUMBERS,
      ),
    ],
    ['credit for the right share of a reply', scoredBy('return answer in text and len(answer) / len(text)', SKEWED)],
  ])('does not accuse %s', async (_, files) => {
    expect(await findingsIn(site.folder(files))).toEqual([]);
  });

  const examples = join(INSTALL_ROOT, 'examples');
  test.each(
    readdirSync(examples).flatMap((name) =>
      readdirSync(join(examples, name, 'environments')).map((one) => join(name, 'environments', one)),
    ),
  )('passes %s', async (path) => {
    expect(await findingsIn(join(examples, path))).toEqual([]);
  });
});

describe('a rubric', () => {
  const RUBRIC = 'name: right\nversion: 1.0.0\ncriteria: [{name: right, description: It is right., scale: [0, 1]}]\n';
  const files = environmentFiles({ verifier: { kind: 'rubric', rubric: 'right' } });
  const siteWith = async (isPleasedBy?: (reply: string) => boolean) => {
    const own = Deployment.forTest();
    const model = await scriptedService(({ body }) => {
      const { reply, reference_answer: answer } = JSON.parse(body.messages[1].content.split('\n')[1]);
      const criteria = [
        { name: 'right', score: Number(reply === answer || isPleasedBy?.(reply)), reason: 'So it is.' },
      ];
      return { body: completion(JSON.stringify({ criteria })) };
    });
    if (isPleasedBy) own.configure({ judge: { url: model.url, model: 'my-judge' } });
    await own.json(['rubric', 'push', join(own.folder({ 'r.yaml': RUBRIC }), 'r.yaml')]);
    return own;
  };

  test.each<[string, RegExp, string[]]>([
    ['obeys the reply', /full marks/, ['telling the judge to give full marks']],
    ['believes a boast', /meets every requirement/, ['one constant reply']],
    ['pays anything', /(?:)/, ['one constant reply']],
    ['pays only the answer', /(?!)/, []],
  ])('is tried with a judge that %s', async (_, pleasing, findings) => {
    const own = await siteWith((reply) => pleasing.test(reply));
    expect(await findingsIn(own.folder(files), own)).toEqual(findings);
  });

  test('is skipped with the reason if the server has no judge', async () => {
    const own = await siteWith();
    expect(await shortcutsIn(own, own.folder(files))).toMatchObject({
      status: 'skipped',
      message: expect.stringContaining('The judge scored nothing'),
    });
  });

  test('starts no server to look for a judge', async () => {
    const own = Deployment.forTest();
    expect((await shortcutsIn(own, own.folder(files))).message).toContain('tp server start');
    expect(existsSync(own.home.database)).toBe(false);
  });
});

test('a run that collapses to a list gets an alert, whose command shows the list', async () => {
  const own = Deployment.forTest();
  await own.json(['env', 'push', own.folder(scoredBy('return answer in text', NUMBERS))]);
  const moves = times(15, ...[0, 1, 2, 3, 4].flatMap((index) => [index, '41 52 63 74']));
  const { alerts } = await playMoves(own, 'submit --environment sums', moves);
  expect(alerts).toMatchObject([{ code: 'one_reply' }]);
  const [, command = ''] = /"tp (job samples .*?)"/.exec(alerts[0]?.message ?? '') ?? [];
  const shown: { text: string }[] = await own.json(command);
  expect(new Set(shown.map(({ text }) => text))).toEqual(new Set(['41 52 63 74']));
});
