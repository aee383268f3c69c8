import type { Command } from 'commander';
import type { BytesByKind, OwnerUse, StorageReport } from '../../contract/api/storage.ts';
import { formatBytes } from '../../text/sizes.ts';
import { api } from '../connection/connection.ts';
import { ago, count, table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';

const LARGEST = 20;

export function register(program: Command): void {
  program
    .command('storage')
    .description('show what takes your space on the server')
    .option('--user <name>', 'one of your groups instead, or for an administrator anyone')
    .action(action(({ user }: { user?: string }) => showOwner(user)));
}

export function addAdminStorageCommand(admin: Command): void {
  admin
    .command('storage')
    .description('show what takes space, by user, group and kind')
    .option('--user <name>', "list one user's or group's things")
    .action(action(({ user }: { user?: string }) => (user === undefined ? showAll() : showOwner(user))));
}

async function showAll(): Promise<CommandResult> {
  const report = await (await api()).storage();
  const rows = [
    ...report.owners.map(rowOf),
    { owner: '(all)', total: formatBytes(report.bytes), quota: null, ...cellsOf(report.by_kind) },
  ];
  const disks = report.disks.map(({ name, path, free_bytes, total_bytes }) => ({
    disk: name,
    free: formatBytes(free_bytes),
    size: formatBytes(total_bytes),
    path,
  }));
  const parts = [table(rows, ''), uncounted(report.unmeasured_runs), sharedText(report), table(disks, '')];
  return { json: report, text: parts.filter(Boolean).join('\n\n') };
}

async function showOwner(owner: string | undefined): Promise<CommandResult> {
  const use = await (await api()).ownerStorage(owner);
  const things = use.things
    .slice(0, LARGEST)
    .map(({ kind, ref, bytes }) => ({ largest: ref, kind, size: formatBytes(bytes) }));
  const more = use.things.length > LARGEST && '--json lists every version and volume.';
  const parts = [table([rowOf(use)], ''), uncounted(use.unmeasured_runs), table(things, ''), more];
  return { json: use, text: parts.filter(Boolean).join('\n\n') };
}

function rowOf({ owner, kind, disabled, bytes, quota, by_kind }: OwnerUse) {
  return {
    owner: owner + (kind === 'group' ? ' (group)' : disabled ? ' (disabled)' : ''),
    total: formatBytes(bytes),
    quota: quota === null ? null : formatBytes(quota),
    ...cellsOf(by_kind),
  };
}

function cellsOf(by_kind: BytesByKind): Record<string, string | null> {
  const cells = Object.entries(by_kind).map(([kind, bytes]) => [
    kind.replace('run_', ''),
    bytes ? formatBytes(bytes) : null,
  ]);
  return Object.fromEntries(cells);
}

function sharedText({ shared }: StorageReport): string {
  if (!shared) return 'The caches are still being measured. Ask again in a minute.';
  const rows = shared.folders.map(({ name, path, bytes }) => ({ shared: name, size: formatBytes(bytes), path }));
  return rows.length > 0 ? `${table(rows, '')}\nThese were measured ${ago(shared.measured_at)}.` : '';
}

function uncounted(runs: number): string {
  return runs > 0 ? `The totals lack ${count(runs, 'ended run')}, still being measured. Ask again in a minute.` : '';
}
