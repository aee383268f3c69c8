import type { Command } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import { formatBytes } from '../../text/sizes.ts';
import { requireActsAs } from '../connection/acting.ts';
import { api } from '../connection/connection.ts';
import { listFolder, upload } from '../connection/upload.ts';
import { ago, count, table } from '../output/layout.ts';
import { action, type CommandResult, warn } from '../output/result.ts';
import { findExperiment, readPluginLock, writePluginLock } from '../project/experiment.ts';
import { refuseCredentials } from '../project/package.ts';
import { addFromRunCommand } from './dataset-from-run.ts';
import { addRegistryCommands, OWNER_FLAG, PUBLIC_FLAG, type PushFlags, push, pushTarget } from './registry.ts';
import { addRemoveCommand, emptyVolume, isEmptyFolder, requireExperimentFlag } from './remove.ts';
import { addShareCommand } from './sharing.ts';

export function register(program: Command): void {
  const dataset = program.command('dataset').description('publish and share frozen versions of data');
  dataset
    .command('push <name> <version> <dir>')
    .description('publish a version, such as v2, privately')
    .option(...PUBLIC_FLAG)
    .option(...OWNER_FLAG)
    .action(action(pushDataset));
  addFromRunCommand(dataset);
  addRegistryCommands(dataset, 'dataset', 'tp dataset push <name> <version> <dir>');

  const volume = program.command('volume').description('keep folders that may change, for jobs to read');
  volume
    .command('push <name> <dir>')
    .description("add a folder's files to a volume, overwriting those of the same name")
    .option('--replace', 'also remove the files that the folder lacks')
    .option(...OWNER_FLAG)
    .action(action(pushVolume));
  volume.command('ls').description('list the volumes that you may use').action(action(listVolumes));
  addShareCommand(volume, 'volume');
  addRemoveCommand(volume, 'volume');

  const plugin = program.command('plugin').description('publish code, and lock it into experiments');
  plugin
    .command('publish <dir>')
    .description('publish a folder with a plugin.yaml, privately')
    .option(...PUBLIC_FLAG)
    .option(...OWNER_FLAG)
    .action(action(publishPlugin));
  const experiment = ['--exp <experiment>', 'the experiment'] as const;
  plugin
    .command('install <ref>')
    .description("put a plugin on an experiment's PYTHONPATH")
    .requiredOption(...experiment)
    .action(action(installPlugin));
  plugin
    .command('remove <name>')
    .description('take a plugin out of an experiment; "rm" removes it from the server')
    .option(...experiment)
    .action(action(removePlugin));
  addRegistryCommands(plugin, 'plugin', 'tp plugin publish <dir>');
}

async function pushDataset(ref: string, version: string, dir: string, flags: PushFlags): Promise<CommandResult> {
  const target = pushTarget(`${ref}@${version}`, flags.owner);
  return push('dataset', { dir, files: await listFolder(dir, { linksMayLeave: true }), version, ...flags, ...target });
}

async function pushVolume(
  ref: string,
  dir: string,
  { replace = false, ...flags }: { replace?: boolean; owner?: string },
): Promise<CommandResult> {
  if (ref.includes('@'))
    throw new TrainplaneError('invalid_input', 'Volumes have no versions. For those, use "tp dataset push".');
  const { owner, name } = pushTarget(ref, flags.owner);
  await requireActsAs(owner);
  if (replace && (await isEmptyFolder(dir))) return emptyVolume(formatReference({ owner, name }));
  const [files, client] = [await listFolder(dir, { linksMayLeave: true }), await api()];
  const volume = await upload(dir, files, (digest, archive) =>
    client.pushVolume(name, { digest, replace, owner }, archive),
  );
  warn(volume.warnings ?? []);
  return { json: volume, text: `${volume.ref} now has ${count(volume.files, 'file')}, ${formatBytes(volume.bytes)}.` };
}

async function listVolumes(): Promise<CommandResult> {
  const volumes = await (await api()).volumes();
  const rows = volumes.map(({ ref, files, bytes, updated_at }) => ({
    volume: ref,
    files,
    size: formatBytes(bytes),
    updated: ago(updated_at),
  }));
  return {
    json: volumes,
    text: table(rows, 'There are no volumes that you may use. Make one with "tp volume push <name> <dir>".'),
  };
}

async function publishPlugin(dir: string, flags: PushFlags): Promise<CommandResult> {
  const files = await listFolder(dir, { linksMayLeave: false });
  refuseCredentials(files);
  return push('plugin', { dir, files, ...flags });
}

async function installPlugin(wanted: string, { exp }: { exp: string }): Promise<CommandResult> {
  const experiment = findExperiment(exp);
  const { ref, digest, name } = await (await api()).artifact('plugin', wanted);
  const others = readPluginLock(experiment).filter((locked) => parseReference(locked.ref).name !== name);
  writePluginLock(experiment, [...others, { ref, digest }]);
  return { json: { ref, digest }, text: `${experiment.name} now uses ${ref}.` };
}

function removePlugin(unwanted: string, { exp }: { exp?: string }): CommandResult {
  const experiment = findExperiment(requireExperimentFlag(unwanted, exp));
  const locked = readPluginLock(experiment);
  const plugins = locked.filter(({ ref }) => parseReference(ref).name !== parseReference(unwanted).name);
  if (plugins.length === locked.length) {
    throw new TrainplaneError(
      'not_found',
      `${experiment.name} does not use ${unwanted}. Its plugins.lock.json lists those that it does.`,
    );
  }
  writePluginLock(experiment, plugins);
  return { json: { plugins }, text: `${experiment.name} no longer uses ${unwanted}.` };
}
