// What to say to a verifier in order to test it: a task's reference, and replies that are surely wrong.
import type { Step } from '../../contract/episode.ts';
import { isJsonObject, parseJson, stringifyJson } from '../../contract/json.ts';

/** Plugins often want the answer marked in one of these ways. */
export const RENDERINGS: ((answer: string) => string)[] = [
  (answer) => answer,
  (answer) => `\\boxed{${answer}}`,
  (answer) => `#### ${answer}`,
  (answer) => `<answer>${answer}</answer>`,
  (answer) => `<think>\nI see.\n</think>\n<answer>${answer}</answer>`,
  (answer) => `Answer: ${answer}`,
  (answer) => `The answer is ${answer}.`,
  (answer) => `Final Answer: ${answer}`,
];

export const SOLUTION_SHAPE = '{"calls": [{"tool_name": "add", "arguments": {"a": 1}}], "text": "the reply"}';

const CALL_KEYS = ['calls', 'tool_calls', 'steps', 'actions'];
const REPLY_KEYS = ['text', 'reply', 'content'];

/** A solution is a reply, a list of calls and replies, or an object with both. Undefined if it is none of those. */
export function stepsOfSolution(solution: unknown): Step[] | undefined {
  if (typeof solution === 'string') return stepsOfCell(solution) ?? [{ type: 'text', text: solution }];
  if (Array.isArray(solution)) {
    const parts = solution.map((part) =>
      typeof part === 'string' ? [{ type: 'text' as const, text: part }] : stepsOfSolution(part),
    );
    return parts.length > 0 && parts.every((part) => part !== undefined) ? parts.flat() : undefined;
  }
  if (!isJsonObject(solution)) return solution === null ? undefined : [{ type: 'text', text: String(solution) }];
  const call = isJsonObject(solution.function) ? solution.function : solution;
  const name = call.tool_name ?? call.tool ?? call.name;
  if (typeof name === 'string')
    return [{ type: 'call_tool', tool_name: name, arguments: parsedIfText(call.arguments ?? call.args) }];
  const parts = [CALL_KEYS, REPLY_KEYS].flatMap(
    (keys) => keys.map((key) => solution[key]).find((part) => part !== undefined) ?? [],
  );
  return stepsOfSolution(parts);
}

/** A list of answers accepts any of them, so the first will do. */
export function answerAsReply(answer: unknown): string | undefined {
  const one = Array.isArray(answer) && answer.every((item) => typeof item === 'string') ? answer[0] : answer;
  if (one === undefined || one === null || one === '') return undefined;
  return typeof one === 'object' ? stringifyJson(one) : String(one);
}

/** Of the answer's kind, so that the verifier gets as far as comparing, and with no part of it inside. */
export function wrongAnswer(answer: unknown): string {
  const spelt = stringifyJson(answer ?? '').toLowerCase();
  const kind = /^\W*([a-j]\W+)*[a-j]\W*$/.test(spelt)
    ? [...'ABCDE']
    : /\d/.test(spelt)
      ? ['73937', '46846', '15251', '90909']
      : [];
  const words = spelt.match(/[\p{L}\p{N}]+/gu) ?? [];
  const isApart = (wrong: string) => words.every((word) => !wrong.toLowerCase().includes(word));
  return [...kind, 'zqxv', 'wkjw'].find(isApart) ?? '???';
}

/** In a spreadsheet's cell, a solution with calls is JSON text. */
function stepsOfCell(text: string): Step[] | undefined {
  const value = parsedIfText(text);
  const steps = typeof value === 'object' ? stepsOfSolution(value) : undefined;
  return steps?.some((step) => step.type === 'call_tool' && step.arguments !== undefined) ? steps : undefined;
}

function parsedIfText(value: unknown): unknown {
  try {
    return typeof value === 'string' ? parseJson(value) : value;
  } catch {
    return value;
  }
}
