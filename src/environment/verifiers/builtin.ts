import { isJsonObject } from '../../contract/json.ts';
import type { BuiltinVerifier } from '../../contract/plugin-entry.ts';
import { chosenOption } from './choice.ts';
import { markedAnswer } from './final-answer.ts';
import { areEqual, finalNumber } from './number.ts';

/** Turns an answer into a test of replies. Undefined means that the answer is unusable, which is a fault. */
type Compile = (answer: string) => ((reply: string) => boolean) | undefined;

const BUILTINS: Record<BuiltinVerifier, { compile: Compile; needs: string }> = {
  'builtin:number': {
    needs: 'a number',
    compile(answer) {
      const expected = finalNumber(answer);
      if (!expected) return undefined;
      return (reply) => {
        const given = finalNumber(reply);
        return given !== undefined && areEqual(given, expected);
      };
    },
  },
  'builtin:exact': {
    needs: 'text',
    compile: (answer) => (reply) => [reply, markedAnswer(reply) ?? ''].some((given) => tidy(given) === tidy(answer)),
  },
  'builtin:math': {
    needs: 'an expression',
    compile: (answer) => (reply) => tidy(markedAnswer(reply) ?? reply) === tidy(markedAnswer(answer) ?? answer),
  },
  'builtin:text': { needs: 'text', compile: (answer) => (reply) => tidy(reply) === tidy(answer) },
  'builtin:choice': {
    needs: "an option's letter",
    compile(answer) {
      const expected = chosenOption(answer);
      return expected ? (reply) => chosenOption(reply) === expected : undefined;
    },
  },
  'builtin:regex': {
    needs: 'a regular expression',
    compile(answer) {
      const pattern = compilePattern(answer);
      return pattern && ((reply) => pattern.test(reply.trim()));
    },
  },
};

/** Whether a reply is right, or why that cannot be told. */
export type ReplyTest = (reply: string) => boolean | { problem: string };

export function judge(entry: BuiltinVerifier, answer: unknown, reply: string): ReturnType<ReplyTest> {
  return replyTestOf(entry, answer)(reply);
}

/** A list of answers accepts any of them. */
export function replyTestOf(entry: BuiltinVerifier, answer: unknown): ReplyTest {
  const { compile, needs } = BUILTINS[entry];
  const answers = Array.isArray(answer) ? answer : [answer];
  const tests = answers.map((one) => (isScalar(one) && String(one).trim() ? compile(String(one)) : undefined));
  if (tests.length === 0 || tests.includes(undefined)) {
    return () => ({ problem: `the task has no answer that ${entry} can read as ${needs}` });
  }
  return (reply) => tests.some((test) => test?.(reply));
}

function isScalar(value: unknown): boolean {
  return value !== undefined && value !== null && !Array.isArray(value) && !isJsonObject(value);
}

function tidy(text: string): string {
  return text.normalize('NFC').replace(/\s+/g, ' ').trim();
}

/** Accepts the Python spellings that JavaScript lacks or, worse, reads as something else. */
function compilePattern(source: string): RegExp | undefined {
  const [inlineFlags = '', flags = ''] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  const spellings: Record<string, string> = { '{,': '{0,', '\\A': '(?<![^])', '\\Z': '(?![^])' };
  const pattern = source
    .slice(inlineFlags.length)
    .replaceAll('(?P<', '(?<')
    .replace(/\\.|\{,(?=\d+\})/g, (token) => spellings[token] ?? token);
  for (const unicode of ['u', '']) {
    try {
      return new RegExp(pattern, flags + unicode);
    } catch {
      // Unicode mode refuses needless escapes such as "\-", which re.escape() writes.
    }
  }
  return undefined;
}
