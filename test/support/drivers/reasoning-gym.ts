import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Files } from '../files.ts';
import { CACHE } from '../machine/python.ts';

export function gymFiles(source: object, manifest: object = {}): Files {
  const whole = { name: 'gym', version: '1.0.0', source: { kind: 'reasoning-gym', ...source }, ...manifest };
  return { 'environment.yaml': JSON.stringify(whole) };
}

/** The Python environments that earlier pushes have finished building with that package. */
export function builtWithReasoningGym(): string[] {
  return readdirSync(join(CACHE, 'sources'))
    .filter((name) => /^source-\w+$/.test(name))
    .map((name) => join(CACHE, 'sources', name))
    .filter((dir) => /^reasoning-gym==/m.test(readFileSync(join(dir, 'lock.txt'), 'utf8')));
}

/** Runs a script on the package alone, with none of our code, and gives the JSON that it prints last. */
export async function askReasoningGym(script: string, input: unknown = null) {
  const python = join(builtWithReasoningGym()[0] ?? 'no environment has been built', 'bin', 'python');
  const program = `import json, sys, reasoning_gym\ngiven = json.loads(sys.argv[1])\n${script}`;
  const env = { PYTHONHASHSEED: '0' };
  const { stdout } = await promisify(execFile)(python, ['-c', program, JSON.stringify(input)], { env });
  return JSON.parse(stdout.trim().split('\n').at(-1) ?? '');
}

/** What reasoning-gym itself gives these replies to the first training task. */
export function ownRewards(dataset: string, replies: string[]): Promise<number[]> {
  const script = `from reasoning_gym.utils import extract_answer
dataset = reasoning_gym.create_dataset(given["dataset"], seed=2**30, size=1)
print(json.dumps([dataset.score_answer(extract_answer(reply), dataset[0]) for reply in given["replies"]]))`;
  return askReasoningGym(script, { dataset, replies });
}
