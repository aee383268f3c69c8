import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type AnswerKind, finalAnswer } from '../../src/answers/index.ts';
import { READINGS } from '../fixtures/answers/readings.ts';
import { serve } from '../support/episodes/served.ts';
import { lacks } from '../support/machine/needs.ts';

const lacksPython = await lacks('python3');
const KINDS = Object.keys(READINGS) as AnswerKind[];
const REPLIES = Object.values(READINGS).flatMap((cases) => cases.map(([reply]) => reply));
const READ = `import json, sys
from tuneplane import answers
json.dump([[answers.final_answer(reply, kind) for kind in sys.argv[1:]] for reply in json.load(sys.stdin)], sys.stdout)`;

function disagreements(replies: string[]) {
  const options = {
    cwd: join(import.meta.dirname, '..', '..', 'python'),
    input: JSON.stringify(replies),
    maxBuffer: 2 ** 28,
  };
  const inPython = JSON.parse(execFileSync('python3', ['-B', '-X', 'utf8', '-c', READ, ...KINDS], options).toString());
  return replies.flatMap((reply, row) =>
    KINDS.map((kind, column) => ({
      reply,
      kind,
      python: inPython[row][column],
      ours: finalAnswer(reply, kind) ?? null,
    })).filter(({ python, ours }) => python !== ours),
  );
}

describe.skipIf(lacksPython)('tuneplane.answers in Python', () => {
  test('reads each known reply as the built-in verifiers do', () => {
    expect(disagreements(REPLIES)).toEqual([]);
  });

  test('reads pieces of those replies, joined at random, as they do', () => {
    const piece = fc
      .tuple(fc.constantFrom(...REPLIES), fc.nat(30), fc.nat(60))
      .map(([reply, start, length]) => reply.slice(start % 3 ? 0 : start, start + length));
    const reply = fc.array(fc.tuple(piece, fc.constantFrom('', ' ', '\n', ', ', ' or ', '. ')), { maxLength: 4 });
    const replies = fc.sample(reply, { numRuns: 8000, seed: 1 }).map((parts) => parts.flat().join(''));
    expect(disagreements(replies).slice(0, 10)).toEqual([]);
  });
});

test.each([
  [
    'mjs',
    "import { answers } from 'tuneplane';\nexport const verify = (_, { text }) => ({ reward: 1, details: [text, answers.finalAnswer(text, 'number')] });",
  ],
  ...(lacksPython
    ? []
    : [
        [
          'py',
          'from tuneplane import answers\ndef verify(task, rollout):\n    return {"reward": 1, "details": [rollout["text"], answers.final_answer(rollout["text"], "number")]}',
        ],
      ]),
])('a plugin in .%s gets the reply as it is, and can import the reading', async (language, source) => {
  const verifier = { kind: 'plugin', entry: `plugin/v.${language}:verify` };
  const { connect, episodes } = await serve({ verifier }, { [`plugin/v.${language}`]: source });
  const wire = await connect();
  await wire.reset();
  const reply = '<think>\\boxed{4}</think>The answer is 1 1/2, from 3.';
  await wire.say(reply);
  expect(episodes).toMatchObject([{ details: [reply, '1.5'] }]);
});
