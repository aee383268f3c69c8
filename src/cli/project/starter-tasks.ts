// The tasks that `tp env init` writes. The policy that `tp new` writes can learn them, by which words call for which operation.

type Wording = (a: number, b: number) => [prompt: string, answer: number];

const WORDINGS: Wording[] = [
  (a, b) => [`What is ${a} + ${b}?`, a + b],
  (a, b) => [`What is ${a} - ${b}?`, a - b],
  (a, b) => [`What is ${a} * ${b}?`, a * b],
  (a, b) => [`Add ${a} and ${b}.`, a + b],
  (a, b) => [`Subtract ${a} from ${b}.`, b - a],
  (a, b) => [`Multiply ${a} by ${b}.`, a * b],
  (a, b) => [`Which is larger, ${a} or ${b}?`, Math.max(a, b)],
  (a, b) => [`Which is smaller, ${a} or ${b}?`, Math.min(a, b)],
];

const TRAIN_TASKS = 400;
const EVAL_TASKS = 200;

/** The text of each split's file. No two tasks have the same pair of numbers, in either order. */
export function starterTasks(): { train: string; eval: string } {
  const lines = pairs(TRAIN_TASKS + EVAL_TASKS).map(([a, b], index) => {
    const [prompt, answer] = WORDINGS[index % WORDINGS.length]?.(a, b) ?? [];
    return `${JSON.stringify({ prompt, answer: String(answer) })}\n`;
  });
  return { train: lines.slice(0, TRAIN_TASKS).join(''), eval: lines.slice(TRAIN_TASKS).join('') };
}

/** Pairs of two-digit numbers that look random, and are the same every time. */
function pairs(count: number): [number, number][] {
  const seen = new Map<string, [number, number]>();
  let state = 1;
  const next = () => {
    state = (state * 48_271) % 2_147_483_647;
    return 10 + (state % 90);
  };
  while (seen.size < count) {
    const pair: [number, number] = [next(), next()];
    if (pair[0] !== pair[1]) seen.set(pair.toSorted().join(), pair);
  }
  return [...seen.values()];
}
