import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import type { Db } from '../db/tables.ts';
import { printsKey } from './prints.ts';

/** Something that a job could read. */
export interface Source {
  label: string;
  kind: 'package' | 'pushed' | 'environment';
  prints: string;
}

/** What was given to a job between two times. A volume counts once for each content that it had. */
export async function sourcesOf(db: Db, spec: JobSpec, from: string, until: string): Promise<Source[]> {
  const pushed = (kind: string, item: JobSpec['datasets'][number]): Source => ({
    label: `the ${kind} ${formatReference(item)}`,
    kind: 'pushed',
    prints: printsKey(item.digest, 'files'),
  });
  const sources: Source[] = [
    { label: 'the job package', kind: 'package', prints: printsKey(spec.package_digest, 'files') },
    ...spec.datasets.map((dataset) => pushed('dataset', dataset)),
    ...spec.plugins.map((plugin) => pushed('plugin', plugin)),
  ];
  for (const volume of spec.volumes) {
    const contents = await db
      .selectFrom('volume_contents')
      .select(['since', 'prints'])
      .where((row) => row.and({ owner: volume.owner, name: volume.name }))
      .where('since', '<=', until)
      .orderBy('since')
      .execute();
    const first = Math.max(
      0,
      contents.findLastIndex(({ since }) => since <= from),
    );
    for (const { prints } of contents.slice(first))
      sources.push({ label: `the volume ${formatReference(volume)}`, kind: 'pushed', prints });
  }
  const { environment } = spec;
  if (environment?.harness && 'plugin' in environment.harness)
    sources.push(pushed('harness', environment.harness.plugin));
  if (environment?.serving.split === 'train')
    sources.push({
      label: `the train split of ${formatReference(environment)}`,
      kind: 'environment',
      prints: printsKey(environment.digest, 'train'),
    });
  return sources;
}
