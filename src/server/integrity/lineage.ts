// Searches each run that a model was made from for one environment's eval tasks.
import { LRUCache } from 'lru-cache';
import type { JobSpec } from '../../contract/job-spec.ts';
import type { FoundTask, Unscanned } from '../../tasks/fingerprints/index.ts';
import { hasCurrentPrints, tasksInIfKnown, unscannedOf } from '../archives/prints.ts';
import { now } from '../db/ordering.ts';
import { specOf } from '../db/specs.ts';
import type { Db } from '../db/tables.ts';
import { detailsOf } from '../registry/artifacts.ts';
import { rowOfVersion } from '../registry/removed.ts';
import type { Services } from '../services/services.ts';
import { asShared, type Source, sourcesOf } from './sources.ts';

export const UNSCANNED_LISTED = 100;

export interface SearchedSource extends Source {
  found: FoundTask[];
  /** The first `UNSCANNED_LISTED`. */
  unscanned: Unscanned[];
  unscannedCount: number;
  /** It could not be searched, because its fingerprints or those of the eval tasks are gone. */
  isLost?: boolean;
}

export interface SearchedRun {
  spec: JobSpec;
  parents: string[];
  /** The parents whose episodes were made into its datasets. */
  teachers: string[];
  sources: SearchedSource[];
}

/** Nothing more can reach a run that has ended, so it is searched once, and not for every report that is read. */
const ended = new LRUCache<string, SearchedRun>({
  maxSize: 32 * 1024 * 1024,
  sizeCalculation: (run) => JSON.stringify(run).length,
});

/** The run itself first. Deleted runs keep their rows for this. */
export async function searchLineage(services: Services, runId: string, tasksKey: string): Promise<SearchedRun[]> {
  const ids = new Set([runId]);
  const lineage: SearchedRun[] = [];
  for (const id of ids) {
    const run = await searchRun(services, id, tasksKey);
    lineage.push(run);
    for (const parent of run.parents) ids.add(parent);
  }
  return lineage;
}

/** The same runs, without searching them. */
export async function lineageOf(db: Db, runId: string): Promise<JobSpec[]> {
  const specs: JobSpec[] = [];
  const ids = new Set([runId]);
  for (const id of ids) {
    const spec = specOf(
      await db.selectFrom('runs').select(['id', 'spec']).where('id', '=', id).executeTakeFirstOrThrow(),
    );
    specs.push(spec);
    for (const parent of (await parentsOf(db, spec)).parents) ids.add(parent);
  }
  return specs;
}

async function searchRun(services: Services, id: string, tasksKey: string): Promise<SearchedRun> {
  const { db, home } = services;
  const key = `${id} ${tasksKey}`;
  const known = ended.get(key);
  if (known) return known;

  const run = await db
    .selectFrom('runs')
    .select(['id', 'spec', 'started_at', 'ended_at'])
    .where('id', '=', id)
    .executeTakeFirstOrThrow();
  const spec = specOf(run);
  const sources: SearchedSource[] = [];
  for (const source of await sourcesOf(services, spec, run.started_at ?? now(), run.ended_at ?? now())) {
    const found = await tasksInIfKnown(home, source.prints, tasksKey);
    const unscanned = unscannedOf(home, source.prints);
    sources.push({
      ...source,
      found: found ?? [],
      isLost: !found,
      unscanned: unscanned.slice(0, UNSCANNED_LISTED),
      unscannedCount: unscanned.length,
    });
  }
  const searched = { spec, ...(await parentsOf(db, spec)), sources: [...sources, ...mountsOf(spec)] };
  // Prints of an earlier release may yet be replaced, by a push of the same files.
  const isFinal = ({ prints, archive, isLost }: SearchedSource) =>
    !isLost && (!archive || hasCurrentPrints(home, prints));
  if (run.ended_at && sources.every(isFinal)) ended.set(key, searched);
  return searched;
}

async function parentsOf(
  db: Db,
  { lineage, rescores, datasets }: JobSpec,
): Promise<Pick<SearchedRun, 'parents' | 'teachers'>> {
  const teachers: string[] = [];
  const parents = [rescores, lineage.input_run_id, ...lineage.resumed_from];
  for (const { owner, name, version } of datasets) {
    const dataset = await rowOfVersion(db, { kind: 'dataset', owner, name, version });
    if (!dataset) throw new Error(`The dataset ${owner}/${name}@${version} of a lineage has no row`);
    parents.push(dataset.produced_by);
    if (dataset.produced_by && detailsOf(dataset).from_run) teachers.push(dataset.produced_by);
  }
  return { parents: parents.flatMap((id) => id ?? []), teachers };
}

/** A mount has no fingerprints, so its path stands for them in telling one source from another. */
function mountsOf(spec: JobSpec): SearchedSource[] {
  return spec.resources.mounts.map(({ path }) => ({
    label: `the profile ${spec.resources.profile}`,
    of: asShared(spec),
    prints: path,
    found: [],
    unscanned: [{ path, reason: 'it is mounted from the machine' }],
    unscannedCount: 1,
  }));
}
