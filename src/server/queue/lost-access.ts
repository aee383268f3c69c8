import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { requireUser } from '../accounts/users.ts';
import type { Db } from '../db/tables.ts';
import { GoneError, requireNothingRemoved } from '../registry/removed.ts';
import { requireAccess } from '../runs/access.ts';

/** Why a run that was admitted may no longer start. Of admission's rules, only access is checked again. */
export async function lostAccess(db: Db, spec: JobSpec): Promise<string | undefined> {
  const user = await requireUser(db, spec.user);
  const explain = (problem: string) =>
    `${user.name} lost access that this run needs, before it started. ${problem} ` +
    `Once access is restored, run "tp job resume ${spec.run_id}".`;
  if (user.role === 'viewer')
    return explain('Their role is now viewer, which runs no jobs. An administrator can run "tp admin set-role".');
  try {
    // Access may be lost as well, but restoring it would not help.
    await requireNothingRemoved(db, spec);
    await requireAccess(db, user, spec);
    return undefined;
  } catch (error) {
    if (error instanceof GoneError) return error.message;
    if (error instanceof TrainplaneError) return explain(error.message);
    throw error;
  }
}
