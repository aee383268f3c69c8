import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { OPENENV, PEER_ENV, pythonWith } from './peers.ts';
import { OPERANDS } from './sums.ts';

export interface Step {
  episodes: number;
  /** Of each episode, before its reply. */
  calls: number;
  leaveOpen?: boolean;
}

/** Gives how long the trainer waited for the environment, in milliseconds. A wrong result or reward throws. */
export type PlayStep = (step: Step) => Promise<number>;

/** Runs a Python trainer with our batch client or with OpenEnv's own, for as long as `work` takes. */
export async function withTrainer<Result>(
  client: 'batch' | 'openenv' | 'batch-class' | 'openenv-class',
  url: string,
  work: (play: PlayStep) => Promise<Result>,
): Promise<Result> {
  const [python = '', ...flags] = await pythonWith(OPENENV);
  const trainer = spawn(python, [...flags, 'bench/peers/trainer.py', client, url], {
    env: { ...PEER_ENV, PYTHONPATH: resolve('python') },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(trainer, 'exit');
  const lines = createInterface(trainer.stdout)[Symbol.asyncIterator]();
  trainer.stdin.write(`${JSON.stringify(OPERANDS)}\n`);
  try {
    return await work(async (step) => {
      trainer.stdin.write(`${JSON.stringify(step)}\n`);
      const { done, value } = await lines.next();
      if (done) throw new Error(`The trainer with the ${client} client ended.`);
      return Number(value);
    });
  } finally {
    trainer.kill();
    await exited;
  }
}
