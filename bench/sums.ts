// The environment that we and the reference server both serve, and the episodes that are played on it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Script, StepData } from './client.ts';
import type { Site } from './site.ts';

const TASKS = 1000;
export const CALLS_IN_AN_EPISODE = 8;

const operandsOf = (index: number) => ({ a: 17 + index, b: 1003 + 7 * index });

export const taskFileOf = (site: Site) => join(site.project, 'sums', 'train.jsonl');

export async function pushSums(site: Site, { withTool = false } = {}): Promise<void> {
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
    }),
  });
  await site.tp('env', 'push', 'sums');
}

/** A reset, `calls` tool calls and a reply. Eight rollouts in a row share a task, and half of them are right. */
export function episodeOf(calls: number): Script {
  return (episode) => {
    const index = (episode >> 3) % TASKS;
    const { a, b } = operandsOf(index);
    const reward = episode % 2;
    const call = { type: 'call_tool', tool_name: 'add', arguments: { a, b } };
    const text = `Monday's ${a} and Tuesday's ${b} make ${a + b + 1 - reward} apples.`;
    return [
      { frame: { type: 'reset', data: { index, train_step: episode >> 9 } }, isRight: (data) => !data.done },
      ...Array.from({ length: calls }, () => ({
        frame: { type: 'step', data: call },
        isRight: (data: StepData) => data.observation.result?.data === a + b,
      })),
      { frame: { type: 'step', data: { text } }, isRight: (data) => data.done && data.reward === reward },
    ];
  };
}
