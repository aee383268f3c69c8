import type { Belongings, LiveRun, Owned } from '../../contract/api/ownership.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { ACTIVE_STATES } from '../../contract/run-state.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { specOrProblem } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';

/** What an administrator needs to know when someone leaves. It gives names, and nothing of what they hold. */
export async function belongingsOf(db: Db, owner: string): Promise<Belongings> {
  const live = await db
    .selectFrom('runs')
    .selectAll()
    .where('state', 'in', ['queued', ...ACTIVE_STATES])
    .orderBy('ordinal')
    .execute();
  const { runs } = await db
    .selectFrom('runs')
    .select(({ fn }) => fn.countAll<number>().as('runs'))
    .where('owner', '=', owner)
    .where('deleted_at', 'is', null)
    .executeTakeFirstOrThrow();
  return {
    owns: await namesOwnedBy(db, owner),
    runs: Number(runs),
    live_runs: live.filter((run) => run.submitter === owner).map(liveRunView),
    runs_with_secrets: live.filter((run) => run.submitter !== owner && holdsSecretOf(run, owner)).map(liveRunView),
  };
}

async function namesOwnedBy(db: Db, owner: string): Promise<Owned[]> {
  const artifacts = await db
    .selectFrom('artifacts')
    .select(['kind', 'name'])
    .distinct()
    .where('owner', '=', owner)
    .where('removed_at', 'is', null)
    .orderBy('kind')
    .orderBy('name')
    .execute();
  const volumes = await db
    .selectFrom('volumes')
    .select('name')
    .where('owner', '=', owner)
    .where('removed_at', 'is', null)
    .orderBy('name')
    .execute();
  return [...artifacts, ...volumes.map(({ name }) => ({ kind: 'volume' as const, name }))];
}

/** An episode server is given its verifier's secret as it starts, and keeps it. */
function holdsSecretOf(run: RunRow, owner: string): boolean {
  if (run.secret_owners) return JSON.parse(run.secret_owners).includes(owner);
  const spec = specOrProblem(run);
  if (run.state === 'queued' || typeof spec === 'string') return false;
  return servedEnvironments(spec).some((one) => one.owner === owner && traitsOf(one.serving).needs.service?.secret);
}

function liveRunView({ id, submitter, state, gpus }: RunRow): LiveRun {
  return { run_id: id, user: submitter, state, gpus };
}
