import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { audit } from '../accounts/audit.ts';
import { priorityWithin, quotaHoldersFor, quotaOf } from '../accounts/quotas.ts';
import { requireUser } from '../accounts/users.ts';
import { exclusively } from '../db/ordering.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { isScoredEvaluation } from '../evaluations/report.ts';
import { enqueue, lockRun } from '../runs/lifecycle.ts';
import { settleRetry } from '../runs/retries.ts';
import type { Services } from '../services/services.ts';
import { admit, type Plan } from './admission.ts';
import type { Applicant } from './applicant.ts';
import { requireNotCompleted } from './completion.ts';
import { draftResumption } from './resume.ts';

/** A pending retry keeps GPUs idle, so a fault that does not pass is not waited out for ever. */
const PATIENCE_MS = 10 * 60_000;

/**
 * Resumes a run whose retry is pending, as its submitter would. Any number of servers may try: the retry is queued in
 * the transaction that ends the wait. It throws if it should be called again later.
 */
export async function retryRun(services: Services, run: RunRow): Promise<void> {
  const { db, presence, runChanges } = services;
  try {
    const user = await requireUser(db, run.submitter);
    if (user.disabled || user.role === 'viewer')
      throw new TrainplaneError('forbidden', `${user.name} is ${user.disabled ? 'disabled' : 'now a viewer'}.`);
    const plan = await admit(services, user, async (applicant) =>
      draftResumption(applicant, run, { priority: await priorityNow(applicant, run) }),
    );
    await exclusively(db, 'queue', (tx) => queueRetry(tx, presence.id, run.id, plan));
  } catch (error) {
    // Someone may be in the middle of editing server.yaml.
    const isRefusal = error instanceof TrainplaneError && error.isRefusal && error.code !== 'settings_invalid';
    const failingForMs = Math.min(Date.now() - Date.parse(run.ended_at ?? ''), process.uptime() * 1000);
    if (!isRefusal && failingForMs < PATIENCE_MS) throw error;
    const why = `Its retry was refused. ${messageOf(error)}`;
    if (await settleRetry(db, run, { why }))
      await audit(db, run.submitter, { action: 'refusal', subject: `retry of ${run.id}`, detail: messageOf(error) });
  }
  runChanges.emit(run.id);
}

/** The queue ranks a run at a limit that was lowered, and a lost node must not cost it more than that. */
async function priorityNow({ db, user, settings }: Applicant, { priority }: RunRow): Promise<number> {
  const holders = await quotaHoldersFor(db, user);
  return priorityWithin(
    holders.map((holder) => quotaOf(holder, settings)),
    priority,
  );
}

async function queueRetry(tx: Db, replica: string, id: string, { spec, followUps }: Plan): Promise<void> {
  const run = await lockRun(tx, id);
  if (!(await settleRetry(tx, run, { retriedBy: spec.run_id }))) return;
  if (run.deleted_at) throw new TrainplaneError('wrong_state', `${id} has been deleted.`);
  if (isScoredEvaluation(spec)) await requireNotCompleted(tx, run);
  const kept = { owner: run.owner, place: run.place ?? run.ordinal, retry_number: run.retry_number + 1 };
  await enqueue(tx, replica, spec, followUps, kept);
  // Whoever was watching the job goes on seeing it.
  const shares = await tx
    .selectFrom('shares')
    .selectAll()
    .where((share) => share.and({ kind: 'run', owner: run.owner, name: id }))
    .execute();
  for (const share of shares)
    await tx
      .insertInto('shares')
      .values({ ...share, name: spec.run_id })
      .execute();
}
