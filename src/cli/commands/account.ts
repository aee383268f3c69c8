import type { Command } from 'commander';
import { api, connect } from '../connection/connection.ts';
import { facts, round, table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';

export function register(program: Command): void {
  program.command('status').description('show who you are, your quota and what you use').action(action(status));
  program.command('profiles').description('list what jobs can run on').action(action(profiles));
}

async function status(): Promise<CommandResult> {
  const connection = await connect();
  const { name, role, quota, usage } = await connection.api.account();
  const { url } = connection.endpoint();
  const against = (key: keyof typeof usage) =>
    `${round(usage[key])} of ${quota[key] ?? 'no limit'}`.replace('of no', 'with no');
  return {
    json: { server: url, user: name, role, quota, usage },
    text: facts({
      server: url,
      user: `${name} (${role})`,
      jobs: against('jobs'),
      GPUs: against('gpus'),
      'GPU-hours today': against('daily_gpu_hours'),
    }),
  };
}

async function profiles(): Promise<CommandResult> {
  const all = await (await api()).profiles();
  const rows = all.map(({ name, executor, series, nodes, gpus_per_node, emulated, is_default }) => ({
    profile: name,
    executor,
    series,
    nodes,
    'gpus/node': gpus_per_node,
    notes: [is_default && 'default', emulated && 'emulated'].filter(Boolean).join(', '),
  }));
  return { json: all, text: table(rows, '') };
}
