import type { Dependents, Removal, RemovalRequest } from '../../contract/api/storage.ts';
import { describeDependents } from '../../contract/dependents.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { audit } from '../accounts/audit.ts';
import { exclusively, now, takeLock } from '../db/ordering.ts';
import type { Db, UserRow } from '../db/tables.ts';
import { detailsOf } from '../registry/artifacts.ts';
import { granteesOf } from '../registry/shares.ts';
import type { Services } from '../services/services.ts';
import { environmentsUsing, liveRunsUsing, pastRunsUsing } from './dependents.ts';
import { findTarget, type Target } from './target.ts';

/** Marks versions or a volume as removed, or says what that would mean. Their files are left for `clearRemoved`. */
export async function removeThing({ db }: Services, user: UserRow, request: RemovalRequest): Promise<Removal> {
  const { kind, ref, dry_run } = request;
  const target = await findTarget(db, user, kind, ref);
  const live_runs = await liveRunsUsing(db, user, target);
  const removal: Removal = {
    kind,
    ref: target.ref,
    removed: !dry_run,
    versions: target.doomed.map(({ version }) => version),
    versions_left: target.left.map(({ version }) => version),
    bytes: bytesOf(target),
    shared_with: (await granteesOf(db, { kind, owner: target.owner, name: target.name })).shared_with,
    live_runs,
    past_runs: await pastRunsUsing(db, user, target),
    environments: await environmentsUsing(db, user, target),
    refusal: refusalFor(target, live_runs),
    not_freed: null,
  };
  if (dry_run) return removal;

  await exclusively(db, 'registry', async (tx) => {
    // With the queue's lock no run starts meanwhile, so one that is admitted just now finds the removal at its start.
    await takeLock(tx, 'queue');
    const latest = await findTarget(tx, user, kind, ref);
    requireSameVersions(latest, request.versions ?? removal.versions);
    const refusal = refusalFor(latest, await liveRunsUsing(tx, user, latest));
    if (refusal) throw new TrainplaneError('wrong_state', refusal);
    await markRemoved(tx, latest);
    const detail = [kind, ...removal.versions].join(' ');
    await audit(tx, user.name, { action: 'delete', subject: latest.ref, detail });
  });
  return { ...removal, live_runs: { count: 0, named: [], hidden: 0 }, refusal: null };
}

function bytesOf({ volume, doomed, left }: Target): number {
  const own = doomed.filter(({ digest }) => !left.some((row) => row.digest === digest));
  const byDigest = new Map(own.map((row) => [row.digest, detailsOf(row).bytes]));
  return [...byDigest.values()].reduce((sum, bytes) => sum + bytes, volume?.bytes ?? 0);
}

function refusalFor({ kind, ref }: Target, live: Dependents): string | null {
  if (live.count === 0) return null;
  const hidden = 'Revoking a share keeps queued runs from starting, and an administrator can stop any run.';
  return (
    `The ${kind} ${ref} is in use by ${describeDependents(live, 'queued or running job')}. ` +
    `Wait for ${live.count === 1 ? 'it' : 'them'} to end${live.hidden > 0 ? `. ${hidden}` : ', or use "tp job stop".'}`
  );
}

function requireSameVersions({ ref, doomed }: Target, confirmed: string[]): void {
  const versions = doomed.map(({ version }) => version);
  if (versions.length === confirmed.length && versions.every((version) => confirmed.includes(version))) return;
  throw new TrainplaneError(
    'wrong_state',
    `The versions of ${ref} have changed meanwhile, and are now ${versions.join(', ')}. Nothing was removed. Try again.`,
  );
}

async function markRemoved(tx: Db, { owner, name, doomed, volume }: Target): Promise<void> {
  const removed_at = now();
  if (volume)
    await tx
      .updateTable('volumes')
      .set({ removed_at, cleared_at: null, updated_at: removed_at, files: 0, bytes: 0, pending: null })
      .where((row) => row.and({ owner, name }))
      .execute();
  for (const { kind, version } of doomed)
    await tx
      .updateTable('artifacts')
      .set({ removed_at, checks: null })
      .where((row) => row.and({ kind, owner, name, version }))
      .execute();
}
