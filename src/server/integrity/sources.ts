import type { JobSpec, Pinned } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { printsKey } from '../archives/prints.ts';
import type { Db } from '../db/tables.ts';
import type { Shared } from '../registry/shares.ts';

/** Something that a job could read. */
export interface Source {
  label: string;
  /** What it is a part of. Only those who may see that are told its label and its paths. */
  of: Shared;
  prints: string;
}

/** What was given to a job between two times. A volume counts once for each content that it had. */
export async function sourcesOf(db: Db, spec: JobSpec, from: string, until: string): Promise<Source[]> {
  const pushed = (kind: 'dataset' | 'plugin', item: Pinned, role: string = kind): Source => ({
    label: `the ${role} ${formatReference(item)}`,
    of: { kind, owner: item.owner, name: item.name },
    prints: printsKey(item.digest, 'files'),
  });
  const sources: Source[] = [
    { label: 'the job package', of: asShared(spec), prints: printsKey(spec.package_digest, 'files') },
    ...spec.datasets.map((dataset) => pushed('dataset', dataset)),
    ...spec.plugins.map((plugin) => pushed('plugin', plugin)),
  ];
  for (const { owner, name } of spec.volumes) {
    const contents = await db
      .selectFrom('volume_contents')
      .select(['since', 'prints'])
      .where((row) => row.and({ owner, name }))
      .where('since', '<=', until)
      .orderBy('since')
      .execute();
    const first = contents.findLastIndex(({ since }) => since <= from);
    for (const { prints } of contents.slice(Math.max(0, first)))
      sources.push({ label: `the volume ${owner}/${name}`, of: { kind: 'volume', owner, name }, prints });
  }
  for (const environment of servedEnvironments(spec)) {
    if (environment.harness && 'plugin' in environment.harness)
      sources.push(pushed('plugin', environment.harness.plugin, 'harness'));
    if (environment.serving.split === 'train')
      sources.push({
        label: `the train split of ${formatReference(environment)}`,
        of: { kind: 'environment', owner: environment.owner, name: environment.name },
        prints: printsKey(environment.digest, 'train'),
      });
  }
  return sources;
}

export function asShared({ user, run_id }: JobSpec): Shared {
  return { kind: 'run', owner: user, name: run_id };
}
