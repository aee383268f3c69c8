// Ways to play the riddle and the counter of `test/fixtures/openenv`, with what each should come to.
import type { Turn } from '../episodes/scripted-policy.ts';

export interface Script {
  /** In `arguments`, SOLVED stands for the right number. */
  turns: Turn[];
  /** By `reward: last` and by `reward: sum`. Null is a fault. */
  last: number | null;
  sum: number | null;
}

const guess = (number: unknown) => ({ tool: 'act', arguments: `{"number": ${number}}` });
const add = (amount: unknown) => ({ tool: 'add', arguments: `{"amount": ${amount}}` });
const failing = (...turns: Turn[]): Script => ({ turns, last: null, sum: null });
const MALFORMED = ['{"number": "many"}', '{}', '{"number": 1, "metadata": {}}', '{"number": ', '[1]'];

export const RIDDLE_SCRIPTS = {
  solved: { turns: [guess('SOLVED')], last: 1, sum: 1 },
  'solved late': { turns: [guess(0), guess(1), guess('SOLVED')], last: 1, sum: 0.5 },
  'given up': { turns: [guess(0), guess(1), 'I give up.'], last: -0.25, sum: -0.5 },
  'solved after a step with no reward': { turns: [guess(0), guess(-9), guess('SOLVED')], last: 1, sum: 0.75 },
  'solved after malformed actions': {
    turns: [...MALFORMED.map((text) => ({ tool: 'act', arguments: text })), { tool: 'cheat' }, guess('SOLVED')],
    last: 1,
    sum: 1,
  },
  'solved after a reminder': { turns: ['Is it 4?', guess('SOLVED')], last: 1, sum: 1 },
  'never acted on': failing('Is it 4?', 'Or 6?'),
  'an exception': failing(guess(0), guess(-1)),
  'a reward of NaN': failing(guess(0), guess(-2)),
  'an end with no reward': failing(guess(0), guess(-3)),
  'an observation that does not validate': failing(guess(0), guess(-4), guess('SOLVED')),
  'an error that is scored 0': failing(guess(-5)),
} satisfies Record<string, Script>;

export const COUNTER_SCRIPTS = {
  counted: { turns: [add('SOLVED'), { tool: 'submit' }], last: 1, sum: 1 },
  miscounted: { turns: [add(1), { tool: 'submit' }], last: 0, sum: 0 },
  'counted after a malformed call': { turns: [add('"one"'), add('SOLVED'), { tool: 'submit' }], last: 1, sum: 1 },
  // OpenEnv reads this exception's words, and calls it "tool_not_found".
  "a tool's exception": failing(add(-1), { tool: 'submit' }),
} satisfies Record<string, Script>;

/** The turn as it is played on the task with this prompt. */
export function solved(turn: Turn, prompt: string): Turn {
  if (typeof turn === 'string') return turn;
  const number = Number(prompt.match(/\d+/)?.[0]) * (prompt.includes('twice') ? 2 : 1);
  return { ...turn, arguments: (turn.arguments ?? '{}').replace('SOLVED', String(number)) };
}

export const rewardsOf = (scripts: Record<string, Script>, rule: 'last' | 'sum') =>
  Object.fromEntries(Object.entries(scripts).map(([name, script]) => [name, script[rule]]));
