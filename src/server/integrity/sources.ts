import type { JobSpec, Pinned } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { volumeFolder } from '../../contract/run-layout.ts';
import { archivePath, packagePath } from '../archives/paths.ts';
import { printsKey } from '../archives/prints.ts';
import { rescanIfOld } from '../archives/rescan.ts';
import type { Shared } from '../registry/shares.ts';
import type { Services } from '../services/services.ts';

/** Something that a job could read. */
export interface Source {
  label: string;
  /** What it is a part of. Only those who may see that are told its label and its paths. */
  of: Shared & { version?: string };
  prints: string;
  /** Where its files are stored. A volume's are not. */
  archive?: string;
}

/** What was given to a job between two times, ready to be searched. A volume counts once for each content that it had. */
export async function sourcesOf({ db, home }: Services, spec: JobSpec, from: string, until: string): Promise<Source[]> {
  const pushed = (kind: 'dataset' | 'plugin', item: Pinned, role: string = kind): Source => ({
    label: `the ${role} ${formatReference(item)}`,
    of: { kind, owner: item.owner, name: item.name, version: item.version },
    prints: printsKey(item.digest, 'files'),
    archive: archivePath(home, item.archive_digest),
  });
  const sources: Source[] = [
    {
      label: 'the job package',
      of: asShared(spec),
      prints: printsKey(spec.package_digest, 'files'),
      archive: packagePath(home, spec.user, spec.package_digest),
    },
    ...spec.datasets.map((dataset) => pushed('dataset', dataset)),
    ...spec.plugins.map((plugin) => pushed('plugin', plugin)),
  ];
  for (const volume of spec.volumes) {
    const { owner, name } = volume;
    const [madeBy = '', madeAs = ''] = volumeFolder(volume).split('/');
    const contents = await db
      .selectFrom('volume_contents')
      .select(['since', 'prints'])
      .where((row) => row.and({ owner: madeBy, name: madeAs }))
      .where('since', '<=', until)
      .orderBy('since')
      .execute();
    const first = contents.findLastIndex(({ since }) => since <= from);
    for (const { prints, since } of contents.slice(Math.max(0, first)))
      sources.push({
        label: `the volume ${owner}/${name}`,
        of: { kind: 'volume', owner, name, version: since },
        prints,
      });
  }
  for (const environment of servedEnvironments(spec)) {
    if (environment.harness && 'plugin' in environment.harness)
      sources.push(pushed('plugin', environment.harness.plugin, 'harness'));
    if (environment.serving.split === 'train')
      sources.push({
        label: `the train split of ${formatReference(environment)}`,
        of: { kind: 'environment', owner: environment.owner, name: environment.name, version: environment.version },
        prints: printsKey(environment.digest, 'train'),
        archive: archivePath(home, environment.archive_digest),
      });
  }
  for (const { prints, archive } of sources) if (archive) await rescanIfOld(home, prints, archive);
  return sources;
}

export function asShared({ user, run_id }: JobSpec): Shared {
  return { kind: 'run', owner: user, name: run_id };
}
