import { statSync } from 'node:fs';
import { type Command, Option } from 'commander';
import type { RemovableKind, Removal } from '../../contract/api/storage.ts';
import { describeDependents } from '../../contract/dependents.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { listFiles } from '../../files/list-files.ts';
import { formatBytes } from '../../text/sizes.ts';
import { api } from '../connection/connection.ts';
import { confirmDeletion, DRY_RUN_FLAG, YES_FLAG } from '../input/confirm-deletion.ts';
import { action, type CommandResult } from '../output/result.ts';

interface Flags {
  yes?: boolean;
  dryRun?: boolean;
  exp?: string;
}

/** Adds `rm`, and for volumes `empty` too. */
export function addRemoveCommand(group: Command, kind: RemovableKind): void {
  const what = kind === 'volume' ? 'a volume' : 'one version, or with no version all of them,';
  const command = group
    .command('rm <ref>')
    .description(`remove ${what} from the server, for good`)
    .option(...YES_FLAG)
    .option(...DRY_RUN_FLAG)
    .action(action((ref: string, flags: Flags) => remove(kind, ref, flags)));
  if (kind === 'plugin') command.addOption(new Option('--exp <experiment>').hideHelp());
  if (kind !== 'volume') return;
  group
    .command('empty <ref>')
    .description("delete a volume's files, and keep the volume and its shares")
    .option(...YES_FLAG)
    .action(action(confirmAndEmpty));
}

/** For `tp plugin remove`, which is easily taken for `tp plugin rm`. */
export function requireExperimentFlag(plugin: string, exp: string | undefined): string {
  if (exp) return exp;
  throw new TrainplaneError(
    'usage',
    `"tp plugin remove" takes a plugin out of an experiment, so it needs --exp <experiment>. ` +
      `To remove it from the server, run "tp plugin rm ${plugin}".`,
  );
}

export async function isEmptyFolder(dir: string): Promise<boolean> {
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) return false;
  return (await listFiles({ root: dir, folders: ['.'], linksMayLeave: true })).length === 0;
}

export async function emptyVolume(ref: string): Promise<CommandResult> {
  const volume = await (await api()).emptyVolume(ref);
  return { json: volume, text: `${volume.ref} is now empty.` };
}

async function confirmAndEmpty(ref: string, { yes }: Flags): Promise<CommandResult> {
  if (!yes) {
    const { live_runs, bytes, ...volume } = await (await api()).remove({ kind: 'volume', ref, dry_run: true });
    const readers =
      live_runs.count > 0 ? ` ${describeDependents(live_runs, 'queued or running job')} would find it empty.` : '';
    await confirmDeletion(`This would delete every file of ${volume.ref} (${formatBytes(bytes)}).${readers}`);
  }
  return emptyVolume(ref);
}

async function remove(kind: RemovableKind, ref: string, { yes, dryRun, exp }: Flags): Promise<CommandResult> {
  if (exp !== undefined)
    throw new TrainplaneError(
      'usage',
      `"tp plugin rm" removes a plugin from the server, for everyone. ` +
        `To take it out of an experiment, run "tp plugin remove ${ref} --exp ${exp}".`,
    );
  const client = await api();
  const preview = yes && !dryRun ? undefined : await client.remove({ kind, ref, dry_run: true });
  if (preview && dryRun) return { json: preview, text: removalText(preview) };
  if (preview?.refusal) throw new TrainplaneError('wrong_state', preview.refusal);
  if (preview) await confirmDeletion(removalText(preview));
  const removal = await client.remove({ kind, ref, versions: preview?.versions });
  return { json: removal, text: preview ? headline(removal) : removalText(removal) };
}

function headline({ kind, ref, removed, versions, bytes, not_freed }: Removal): string {
  const all = versions.length > 0 && !ref.includes('@') ? `, with every version: ${versions.join(', ')}` : '';
  const left = not_freed ? ` That space is not all free yet. ${not_freed}` : '';
  return `${removed ? 'Removed' : 'This would remove'} the ${kind} ${ref}${all} (${formatBytes(bytes)}).${left}`;
}

function removalText(removal: Removal): string {
  const { kind, removed, versions_left, shared_with, past_runs, environments, refusal } = removal;
  const [was, can] = removed ? ['was', 'can'] : ['is', 'could'];
  const lost = kind === 'environment' ? 'resumed or rescored' : 'resumed';
  const fallback = versions_left.length > 0 ? ' One that names no version takes the newest that is left.' : '';
  return [
    headline(removal),
    versions_left.length > 0 && `These versions stay: ${versions_left.join(', ')}.`,
    shared_with.length > 0 && `It ${was} shared with ${shared_with.join(', ')}.`,
    environments.count > 0 &&
      `It ${was} the ${kind === 'rubric' ? 'rubric' : 'harness'} of ${describeDependents(environments, 'environment')}, ` +
        `which cannot run without one.${fallback}`,
    past_runs.count > 0 &&
      `${describeDependents(past_runs, 'past run')} ${can} no longer be ${lost}. Scores and verdicts are kept.`,
    kind === 'plugin' &&
      !removed &&
      'To take it out of one experiment only, use "tp plugin remove <name> --exp <experiment>".',
    refusal && `It cannot be removed now. ${refusal}`,
  ]
    .filter(Boolean)
    .join('\n');
}
