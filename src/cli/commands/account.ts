import type { Command } from 'commander';
import type { Quota, QuotaInUse, Usage } from '../../contract/api/quotas.ts';
import { api, connect } from '../connection/connection.ts';
import { facts, round, table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';
import { quotaCells } from '../output/users.ts';

export function register(program: Command): void {
  program.command('status').description('show who you are, your quota and what you use').action(action(status));
  program.command('profiles').description('list what jobs can run on').action(action(profiles));
}

async function status(): Promise<CommandResult> {
  const connection = await connect();
  const { name, role, quota, usage } = await connection.api.account();
  const { url } = connection.endpoint();
  // A server of release 0.2.0 has no such route, and no groups.
  const [own = { quota, usage }, ...groups] = quota.profile_gpus ? await connection.api.quotas() : [];
  const ofGroups = groups.map((group) => facts({ group: group.name, ...quotaFacts(group) }));
  return {
    json: { server: url, user: name, role, quota, usage: own.usage, groups },
    text: [facts({ server: url, user: `${name} (${role})`, ...quotaFacts(own) }), ...ofGroups].join('\n\n'),
  };
}

function quotaFacts({ quota, usage }: { quota: Quota; usage: Usage & Partial<QuotaInUse['usage']> }) {
  const against = (used: number, limit: number | null) =>
    `${round(used)} ${limit === null ? 'with no limit' : `of ${limit}`}`;
  const byProfile = Object.entries(quota.profile_gpus ?? {})
    .filter(([, limit]) => limit !== null)
    .map(([profile, limit]) => [`GPUs of ${profile}`, against(usage.profile_gpus?.[profile] ?? 0, limit)]);
  const { storage, priority, profiles } = quotaCells(quota);
  return {
    jobs: against(usage.jobs, quota.jobs),
    GPUs: against(usage.gpus, quota.gpus),
    ...Object.fromEntries(byProfile),
    'GPU-hours today': against(usage.daily_gpu_hours, quota.daily_gpu_hours),
    'storage limit': storage,
    'highest priority': priority,
    'allowed profiles': profiles,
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
