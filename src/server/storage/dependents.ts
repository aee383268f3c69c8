// What depends on something that is to be removed. Whatever the caller may not see is only counted.
import { sql } from 'kysely';
import type { Dependents } from '../../contract/api/storage.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { harnessPath } from '../../contract/harness.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference, isReference, parseReference } from '../../contract/reference.ts';
import { volumeFolder } from '../../contract/run-layout.ts';
import { FINAL_STATES } from '../../contract/run-state.ts';
import { followUpsOf, specOf, specOrProblem } from '../db/specs.ts';
import type { ArtifactRow, Db, RunRow, UserRow } from '../db/tables.ts';
import { detailsOf, maySeeVersion, resolveArtifact } from '../registry/artifacts.ts';
import { versionsIn } from '../registry/removed.ts';
import { visibleRuns, visibleTo } from '../registry/shares.ts';
import { liveRuns } from '../runs/delete.ts';
import { runRanges } from './run-ranges.ts';
import type { Target } from './target.ts';

const NAMED = 10;

export async function liveRunsUsing(db: Db, user: UserRow, target: Target): Promise<Dependents> {
  const found = none();
  for (const run of await liveRuns(db)) {
    if (!(await specsNeededBy(db, run)).some((spec) => uses(spec, target))) continue;
    add(found, run.id, Boolean(await visibleRuns(db, user).where('id', '=', run.id).executeTakeFirst()));
  }
  return found;
}

/** The newest first. It searches the specs as text, since parsing a year of them would take too long. */
export async function pastRunsUsing(db: Db, user: UserRow, target: Target): Promise<Dependents> {
  const found = none();
  const openings = target.names.map(({ owner, name }) => `{"owner":"${owner}","name":"${name}"`);
  const endings = new Set(
    target.volume
      ? ['}', `,"folder":"${target.volume.folder}"`]
      : target.doomed.map(({ version, digest }) => `,"version":"${version}","digest":"${digest}"`),
  );
  const mentions = (text: string) =>
    Array.from(text.matchAll(MENTION)).some(([, start = '', end = '']) => openings.includes(start) && endings.has(end));
  const specs = sql<string>`spec || follow_ups`;
  for await (const range of runRanges(db)) {
    const page = await db
      .selectFrom('runs')
      .select(['id', specs.as('specs'), sql`${visibleTo(user.name, 'run', 'runs')}`.as('is_shared')])
      .where(range)
      .where('deleted_at', 'is', null)
      .where(sql<string>`state || ''`, 'in', FINAL_STATES)
      .where(({ or, eb }) => or(openings.map((opening) => eb(specs, 'like', `%${opening}%`))))
      .orderBy('ordinal', 'desc')
      .execute();
    for (const run of page) if (mentions(run.specs)) add(found, run.id, user.role === 'admin' || !!run.is_shared);
  }
  return found;
}

/** How a stored spec names a version or a volume. */
const MENTION = /(\{"owner":"[^"]+","name":"[^"]+")(\}|,"folder":"[^"]+"|,"version":"[^"]+","digest":"[^"]+")/g;

/** The environments whose rubric or harness is now one of the versions that would go. */
export async function environmentsUsing(db: Db, user: UserRow, target: Target): Promise<Dependents> {
  const { kind, names, doomed } = target;
  const found = none();
  if (kind !== 'rubric' && kind !== 'plugin') return found;
  const environments = await db
    .selectFrom('artifacts')
    .selectAll()
    .where('kind', '=', 'environment')
    .where('removed_at', 'is', null)
    .orderBy('created_at', 'desc')
    .execute();
  for (const environment of environments) {
    const ref = partOf(environment, kind);
    if (!ref || !isReference(ref) || !names.some(({ name }) => name === parseReference(ref).name)) continue;
    const part = await resolveArtifact(db, environment.owner, kind, ref).catch((error) =>
      error instanceof TrainplaneError ? undefined : Promise.reject(error),
    );
    if (part && doomed.some((row) => formatReference(row) === formatReference(part)))
      add(found, formatReference(environment), await maySeeVersion(db, user.name, environment));
  }
  return found;
}

function partOf(environment: ArtifactRow, kind: 'rubric' | 'plugin'): string | undefined {
  const { verifier, harness } = (detailsOf(environment).manifest ?? {}) as {
    verifier?: { rubric?: string };
    harness?: string;
  };
  if (kind === 'rubric') return verifier?.rubric;
  return harness && !harnessPath(harness) ? harness : undefined;
}

/** Its own spec, and its `--then` steps. A rescoring also needs access to the tasks that its rollouts were played on. */
async function specsNeededBy(db: Db, run: RunRow): Promise<JobSpec[]> {
  const spec = specOrProblem(run);
  if (typeof spec === 'string') return [];
  const specs = [spec, ...followUpsOf(run)];
  if (!spec.rescores) return specs;
  const played = await db.selectFrom('runs').selectAll().where('id', '=', spec.rescores).executeTakeFirstOrThrow();
  return [...specs, { ...spec, environments: specOf(played).environments }];
}

function uses(spec: JobSpec, { kind, names, doomed, volume }: Target): boolean {
  if (volume) return spec.volumes.some((one) => volumeFolder(one) === volume.folder);
  return versionsIn(spec).some(
    (pinned) =>
      pinned.kind === kind &&
      names.some(({ owner, name }) => owner === pinned.owner && name === pinned.name) &&
      doomed.some(({ version }) => version === pinned.version),
  );
}

function none(): Dependents {
  return { count: 0, named: [], hidden: 0 };
}

function add(dependents: Dependents, name: string, isVisible: boolean): void {
  dependents.count += 1;
  if (!isVisible) dependents.hidden += 1;
  else if (dependents.named.length < NAMED) dependents.named.push(name);
}
