// The environment that we and the reference server both serve, and the episodes that are played on it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Move, Script } from './client.ts';
import type { Site } from './site.ts';

const TASKS = 1000;

const operandsOf = (index: number) => ({ a: 17 + index, b: 1003 + 7 * index });

export const OPERANDS = Array.from({ length: TASKS }, (_, index) => operandsOf(index));

export const taskFileOf = (site: Site) => join(site.project, 'sums', 'train.jsonl');

interface SumsOptions {
  withTool?: boolean;
  maxWorkers?: number;
  /** They replace the usual ones. */
  files?: Record<string, string>;
}

export async function pushSums(site: Site, { withTool, maxWorkers, files }: SumsOptions = {}): Promise<void> {
  const tasks = Array.from({ length: TASKS }, (_, index) => {
    const { a, b } = operandsOf(index);
    const prompt = `A shop sells ${a} apples on Monday and ${b} on Tuesday. How many does it sell on the two days?`;
    return `${JSON.stringify({ prompt, answer: a + b })}\n`;
  });
  await site.write({
    'sums/train.jsonl': tasks.join(''),
    'sums/plugin/calculator.py': readFileSync('bench/peers/calculator.py', 'utf8'),
    'sums/environment.yaml': JSON.stringify({
      name: 'sums',
      version: '1.0.0',
      tasks: { train: 'train.jsonl' },
      tools: withTool ? 'plugin/calculator.py:Calculator' : undefined,
      verifier: { kind: 'plugin', entry: 'builtin:number' },
      max_workers: maxWorkers,
    }),
    ...files,
  });
  await site.tp('env', 'push', 'sums');
}

/** A reset, `calls` tool calls and a reply. Eight rollouts in a row share a task, and half of them are right. */
export function episodeOf(calls: number): Script {
  return (episode) => {
    const index = (episode >> 3) % TASKS;
    const { a, b } = operandsOf(index);
    const reward = episode % 2;
    const text = `Monday's ${a} and Tuesday's ${b} make ${a + b + 1 - reward} apples.`;
    const call = () =>
      moveOf(
        'step',
        { type: 'call_tool', tool_name: 'add', arguments: { a, b } },
        (data) => data.observation.result?.data === a + b,
      );
    return [
      moveOf('reset', { index, train_step: episode >> 9 }, (data) => !data.done),
      ...(calls > 0 ? Array<Move>(calls).fill(call()) : []),
      moveOf('step', { text }, (data) => data.done && data.reward === reward),
    ];
  };
}

function moveOf(type: 'reset' | 'step', data: object, isRight: Move['isRight']): Move {
  return { request: JSON.stringify({ type, data }), isStep: type === 'step', isRight };
}
