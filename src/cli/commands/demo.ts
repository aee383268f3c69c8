import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { Pushed } from '../../contract/api/registry.ts';
import type { RunDetail } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { homeLayout } from '../../installation/home.ts';
import { INSTALL_ROOT, programPath } from '../../installation/installation.ts';
import { action, type CommandResult, note } from '../output/result.ts';

const EXAMPLE = join(INSTALL_ROOT, 'examples', 'calculator');

export function register(program: Command): void {
  program
    .command('demo')
    .description('publish an example environment, train a tiny policy on it, and evaluate it')
    .action(action(demo));
}

async function demo(): Promise<CommandResult> {
  note(`These are ordinary commands, run in ${EXAMPLE}.`);
  const { ref, splits } = await tp<Pushed>('1/4 Publish the environment', 'env push environments/calculator-tasks');
  note(`Published ${ref}: ${splits?.train} training tasks, and ${splits?.eval} held out.`);
  const before = await tp<RunDetail>('2/4 Evaluate the untrained policy', `eval my-agent --environment ${ref} --wait`);
  const training = await tp<RunDetail>(
    '3/4 Train it, from rewards alone',
    `submit my-agent --environment ${ref} --wait`,
  );
  const after = await tp<RunDetail>(
    '4/4 Evaluate its checkpoint',
    `eval my-agent --environment ${ref} --run-id ${training.run_id} --wait`,
  );

  const scores = { before: scoreOf(before), after: scoreOf(after) };
  const runs = { before: before.run_id, training: training.run_id, after: after.run_id };
  const lines = [
    '',
    `Look around with "tp console", "tp job ls", "tp job metrics ${runs.training}" and "tp compare ${runs.before} ${runs.after}".`,
    '"tp server stop" ends the server that is now running in the background.',
    '',
    `Held-out score on ${splits?.eval} tasks: ${scores.before.toFixed(2)} before training, ${scores.after.toFixed(2)} after.`,
  ];
  return { json: { environment: ref, ...scores, runs }, text: lines.join('\n') };
}

function scoreOf({ run_id, report }: RunDetail): number {
  if (typeof report?.score === 'number') return report.score;
  throw new TrainplaneError('failed', `${run_id} has no score. See "tp job status ${run_id}".`);
}

async function tp<Reply>(title: string, command: string): Promise<Reply> {
  note(`\n${title}\n$ tp ${command}`);
  const child = spawn(process.execPath, [programPath('cli'), ...command.split(' '), '--json'], {
    cwd: EXAMPLE,
    env: { ...process.env, TUNEPLANE_HOME: homeLayout().home },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [output, [exitCode]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  const reply = JSON.parse(output || '{}');
  if (exitCode === 0) return reply;
  throw new TrainplaneError(
    reply.error?.code ?? 'failed',
    reply.error?.message ?? `"tp ${command}" did not succeed. ${reply.reason ?? ''}`,
  );
}
