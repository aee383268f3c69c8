import type { Command } from 'commander';
import type { SavedChecks } from '../../contract/api/checks.ts';
import type { Artifact, ArtifactKind, Pushed } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { leftOutText } from '../../contract/left-out.ts';
import { formatCount } from '../../contract/limits.ts';
import { parseReference } from '../../contract/reference.ts';
import type { Rubric } from '../../contract/rubric.ts';
import type { ListedFile } from '../../files/list-files.ts';
import { formatBytes } from '../../text/sizes.ts';
import { requireActsAs } from '../connection/acting.ts';
import { api } from '../connection/connection.ts';
import { upload } from '../connection/upload.ts';
import { ago, count, facts, table } from '../output/layout.ts';
import { action, type CommandResult, warn } from '../output/result.ts';
import { previewText } from '../output/task-preview.ts';
import { addRemoveCommand } from './remove.ts';
import { addShareCommand, audience } from './sharing.ts';

export interface PushFlags {
  /** Share it with everyone. */
  public?: boolean;
  owner?: string;
}

export interface Push extends PushFlags {
  dir: string;
  files: ListedFile[];
  name?: string;
  version?: string;
}

export const PUBLIC_FLAG = ['--public', 'also share it with everyone'] as const;
export const OWNER_FLAG = ['--owner <group>', 'one of your groups, which is to own it'] as const;

/** The commands that environments, datasets and plugins have in common. `pushCommand` is named when there are none. */
export function addRegistryCommands(group: Command, kind: ArtifactKind, pushCommand: string): void {
  group
    .command('ls')
    .description(`list the ${kind}s that you may use`)
    .action(
      action(async () => {
        const artifacts = await (await api()).artifacts(kind);
        const rows = artifacts.map((one) => ({ [kind]: one.ref, ...contents(one), pushed: ago(one.created_at) }));
        return {
          json: artifacts,
          text: table(rows, `There are no ${kind}s that you may use. Publish one with "${pushCommand}".`),
        };
      }),
    );
  group
    .command('show <ref>')
    .description('describe a version; by default, the newest')
    .action(
      action(async (ref: string) => {
        const one = await (await api()).artifact(kind, ref);
        const text = facts({
          [kind]: one.ref,
          description: String(one.manifest?.description ?? one.manifest?.summary ?? ''),
          digest: one.digest,
          ...contents(one),
          verifier: Object.values(one.manifest?.verifier ?? {}).join(' '),
          source: one.manifest?.source ? JSON.stringify(one.manifest.source) : undefined,
          tools: one.manifest?.tools as string | undefined,
          [one.from_run ? 'made from' : 'made by']: one.produced_by,
          rows: one.from_run && `${formatCount(one.from_run.rows)}, for ${one.from_run.format}`,
          'left out': one.from_run && leftOutText(one.from_run.left_out),
          checks: one.checked && checksText(one.checked),
          versions: one.versions.join(', '),
          access: one.shared_with && audience(kind, one),
          pushed: ago(one.created_at),
        });
        return {
          json: one,
          text: [text, ...criteriaOf(one), ...one.warnings.map((warning) => `warning: ${warning}`)].join('\n'),
        };
      }),
    );
  addShareCommand(group, kind);
  addRemoveCommand(group, kind);
}

export async function push(
  kind: ArtifactKind,
  { dir, files, name, version, owner, ...flags }: Push,
): Promise<CommandResult> {
  const client = await api();
  await requireActsAs(owner);
  const pushed = await upload(dir, files, (digest, archive) =>
    client.push(kind, { digest, name, version, owner }, archive),
  );
  if (flags.public) await client.share({ kind, ref: pushed.ref, add: ['everyone'], remove: [] });
  warn(pushed.warnings);
  const published = `${pushed.created ? 'Published' : 'Already published:'} ${pushed.ref} (${summary(pushed)}).`;
  return { json: pushed, text: pushed.preview ? `${published}\n\n${previewText(pushed.preview)}` : published };
}

/** The owner and the name to push to. A group may be named in the reference, or by the flag. */
export function pushTarget(ref: string, flag: string | undefined): { owner?: string; name: string } {
  const { owner = flag, name } = parseReference(ref);
  if (flag && owner !== flag)
    throw new TrainplaneError('usage', `${ref} names the owner ${owner}, and --owner names ${flag}. Give only one.`);
  return { owner, name };
}

function checksText({ checks, checked_by, checked_at, limit }: SavedChecks): string {
  const outcomes = ['failed', 'skipped', 'passed'].flatMap((status) => {
    const names = checks.filter((check) => check.status === status).map(({ name }) => name);
    return names.length > 0 ? `${status} ${names.join(', ')}` : [];
  });
  const part = limit ? ` on at most ${count(limit, 'task')} of each split` : '';
  return `${outcomes.join('; ')} (run by ${checked_by}${part}, ${ago(checked_at)})`;
}

function contents({ kind, manifest, splits, files, bytes }: Artifact) {
  if (kind === 'rubric') return { criteria: (manifest as Rubric).criteria.length };
  if (kind !== 'environment') return { files, size: formatBytes(bytes) };
  return { protocol: String(manifest?.protocol), train: splits?.train, eval: splits?.eval };
}

function summary({ splits = {}, files, bytes }: Pushed): string {
  const tasks = Object.entries(splits).map(([split, size]) => count(size, `${split} task`));
  return (tasks.length > 0 ? tasks : [count(files, 'file'), formatBytes(bytes)]).join(', ');
}

function criteriaOf({ kind, manifest }: Artifact): string[] {
  if (kind !== 'rubric') return [];
  const rows = (manifest as Rubric).criteria.map(({ name, weight, scale, description }) => ({
    criterion: name,
    weight,
    scale: `${scale.min} to ${scale.max}`,
    description,
  }));
  return ['', table(rows, '')];
}
