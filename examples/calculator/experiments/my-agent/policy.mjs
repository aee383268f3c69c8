// A linear softmax policy over every way to call a tool on two of a problem's numbers. It starts with no weights,
// knows no arithmetic and no English, and never sees an answer.
import { readFileSync, writeFileSync } from 'node:fs';

/** @typedef {{tool: string, args: Record<string, number>, features: string[]}} Move */
/** @typedef {{moves: Move[], chances: number[]}} Choice */

export class Policy {
  /** @param {Record<string, number>} weights */
  constructor(weights = {}) {
    this.weights = new Map(Object.entries(weights));
  }

  /** @param {string} dir */
  static load(dir) {
    return new Policy(JSON.parse(readFileSync(`${dir}/policy.json`, 'utf8')));
  }

  /** @param {string} dir */
  save(dir) {
    writeFileSync(`${dir}/policy.json`, JSON.stringify(Object.fromEntries(this.weights)));
  }

  /**
   * @param {string} prompt
   * @param {import('tuneplane').ToolDescription[]} tools
   * @returns {Choice}
   */
  consider(prompt, tools) {
    const moves = movesFor(prompt, tools);
    const scores = moves.map(({ features }) => features.reduce((sum, name) => sum + (this.weights.get(name) ?? 0), 0));
    const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
    const total = odds.reduce((sum, odd) => sum + odd, 0);
    return { moves, chances: odds.map((odd) => odd / total) };
  }
}

/**
 * Draws a move by its chance.
 * @param {Choice} choice
 * @param {() => number} random
 * @returns {Move}
 */
export function sample({ moves, chances }, random) {
  let rest = random();
  for (const [index, move] of moves.entries()) {
    rest -= chances[index] ?? 0;
    if (rest < 0 || index === moves.length - 1) return move;
  }
  throw new Error('The task has fewer than two numbers, or the environment has no tools.');
}

/**
 * Makes the move, and replies with whatever the tool said.
 * @param {import('tuneplane').EnvironmentClient} environment
 * @param {Move} move
 * @returns {Promise<number>} the reward
 */
export async function play(environment, { tool, args }) {
  const { observation } = await environment.callTool(tool, args);
  const { reward } = await environment.reply(observation.result?.content[0]?.text ?? 'I do not know.');
  if (reward === null) throw new Error('The episode did not end.');
  return reward;
}

/**
 * @param {number} seed
 * @returns {() => number}
 */
export function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/**
 * @param {string} prompt
 * @param {import('tuneplane').ToolDescription[]} tools
 * @returns {Move[]}
 */
function movesFor(prompt, tools) {
  const tokens = prompt.toLowerCase().match(/\d+|[a-z]+/g) ?? [];
  const words = [...new Set(tokens.filter((token) => !/\d/.test(token)))];
  const numbers = tokens.flatMap((token, at) =>
    /\d/.test(token) ? [{ value: Number(token), context: [`${tokens[at - 1]} _`, `_ ${tokens[at + 1]}`] }] : [],
  );
  return tools.flatMap(({ name: tool, input_schema: schema }) => {
    const [first = '', second = ''] = Object.keys(schema.properties ?? {});
    return numbers.flatMap((a) =>
      numbers
        .filter((b) => b !== a)
        .map((b) => ({
          tool,
          args: { [first]: a.value, [second]: b.value },
          features: [
            ...words.map((word) => `${tool}: ${word}`),
            ...a.context.flatMap((around) => [`used: ${around}`, `${tool} ${first}: ${around}`]),
            ...b.context.flatMap((around) => [`used: ${around}`, `${tool} ${second}: ${around}`]),
          ],
        })),
    );
  });
}
