// Writes train.jsonl and eval.jsonl. The splits share sentence patterns, but no subject, object or pair of operands.
import { writeFileSync } from 'node:fs';

/** @typedef {{who: string, things: string, a: number, b: number}} Blanks */

/** @type {Record<string, ((blanks: Blanks) => [string, string])[]>} */
const PATTERNS = {
  add: [
    ({ who, things, a, b }) => [`The ${who} has ${a} ${things} and buys ${b} more.`, 'How many are there now?'],
    ({ who, things, a, b }) => [
      `The ${who} made ${a} ${things} on Monday and another ${b} on Friday.`,
      'How many is that altogether?',
    ],
    ({ who, things, a, b }) => [
      `After selling ${a} ${things}, the ${who} still has ${b} in stock.`,
      'How many were there at first?',
    ],
  ],
  subtract: [
    ({ who, things, a, b }) => [`The ${who} has ${a} ${things} and gives ${b} away.`, 'How many are left?'],
    ({ who, things, a, b }) => [`The ${who} lost ${b} ${things} out of ${a} in a storm.`, 'How many remain?'],
    ({ who, things, a, b }) => [`The ${who} owns ${b} ${things} but needs ${a} for an order.`, 'How many are missing?'],
  ],
  multiply: [
    ({ who, things, a, b }) => [
      `The ${who} fills ${a} boxes with ${b} ${things} each.`,
      'How many is that altogether?',
    ],
    ({ who, things, a, b }) => [`The ${who} sells ${a} ${things} a day for ${b} days.`, 'How many are sold?'],
    ({ who, things, a, b }) => [`The ${who} lays out ${a} rows of ${b} ${things}.`, 'How many are there now?'],
  ],
  divide: [
    ({ who, things, a, b }) => [
      `The ${who} shares ${a} ${things} equally among ${b} friends.`,
      'How many does each get?',
    ],
    ({ who, things, a, b }) => [
      `Each bag holds ${b} ${things}, and the ${who} must pack ${a} of them.`,
      'How many bags does that take?',
    ],
    ({ who, things, a, b }) => [
      `Over ${b} weeks the ${who} used ${a} ${things} at a steady pace.`,
      'How many is that per week?',
    ],
  ],
};

/** @type {((number: number) => string)[]} */
const ASIDES = [
  (number) => `The shop opened ${number} years ago.`,
  (number) => `It is ${number} degrees outside.`,
  (number) => `The nearest town is ${number} miles off.`,
  (number) => `Bus number ${number} stops nearby.`,
];

const SPLITS = {
  train: {
    size: 480,
    who: ['baker', 'farmer', 'grocer', 'teacher', 'potter', 'tailor'],
    things: ['apples', 'pens', 'eggs', 'cups', 'buttons', 'rolls'],
  },
  eval: { size: 120, who: ['florist', 'printer', 'chemist'], things: ['candles', 'stamps', 'jars'] },
};

let seed = 2024;
/** @type {(low: number, high: number) => number} */
const between = (low, high) => {
  seed = (seed * 48_271) % 2_147_483_647;
  return low + (seed % (high - low + 1));
};
/** @type {<Item>(items: Item[]) => Item} */
const pick = (items) => /** @type {never} */ (items[between(0, items.length - 1)]);

const used = new Set();
/** @type {(tool: string) => {a: number, b: number, answer: number}} */
const operands = (tool) => {
  const [x, y] = [between(3, 60), between(3, 60)];
  const key = [x, y].sort().join();
  if (x === y || used.has(key)) return operands(tool);
  used.add(key);
  if (tool === 'subtract') return { a: x + y, b: y, answer: x };
  if (tool === 'divide') return { a: x * y, b: y, answer: x };
  return { a: x, b: y, answer: tool === 'add' ? x + y : x * y };
};

const kinds = Object.entries(PATTERNS).flatMap(([tool, patterns]) => patterns.map((pattern) => ({ tool, pattern })));
for (const [split, { size, who, things }] of Object.entries(SPLITS)) {
  const rounds = Array.from({ length: size / kinds.length }, () => kinds).flat();
  const rows = rounds.map(({ tool, pattern }) => {
    const { a, b, answer } = operands(tool);
    const [facts, question] = pattern({ who: pick(who), things: pick(things), a, b });
    const aside = pick(ASIDES)(between(3, 60));
    const prompt = [...(between(0, 1) ? [aside, facts] : [facts, aside]), question].join(' ');
    return `${JSON.stringify({ prompt, answer: String(answer) })}\n`;
  });
  writeFileSync(new URL(`${split}.jsonl`, import.meta.url), rows.join(''));
}
