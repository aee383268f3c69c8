import type { ExitRecord } from '../../contract/api/ingest.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { gpusByProfile } from '../../contract/profile-gpus.ts';
import { describeEnvironment, soleServedEnvironment } from '../../contract/run-environment.ts';
import { isFinal, type RunState, statesLeadingTo } from '../../contract/run-state.ts';
import { audit } from '../accounts/audit.ts';
import { nextOrdinal, now } from '../db/ordering.ts';
import { followUpsOf, specColumns } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { carryEpisodes } from '../evaluations/stored-rollouts.ts';
import { judgeAlertsOf } from '../judge/alerts.ts';
import { announceEnd } from '../records/outbox.ts';
import { NO_TOTALS } from '../records/totals.ts';
import type { Services } from '../services/services.ts';
import { retryAfter, settleRetry } from './retries.ts';

/** `kept` is what a retry or a `--then` step takes over from the run before it. */
export async function enqueue(
  tx: Db,
  replica: string | null,
  spec: JobSpec,
  followUps: JobSpec[] = [],
  kept: Partial<Pick<RunRow, 'owner' | 'place' | 'retry_number'>> = {},
): Promise<void> {
  const { run_id: id, user: owner, experiment, operation } = spec;
  const environments = spec.environments.map(describeEnvironment);
  const refs = environments.map(({ ref }) => ref);
  const isFreshEvaluation = spec.evaluation && spec.lineage.resumed_from.length === 0;
  await tx
    .insertInto('runs')
    .values({
      id,
      owner,
      submitter: owner,
      priority: spec.priority ?? 0,
      retries: spec.retries ?? 0,
      retry_number: 0,
      retry_pending: 0,
      quota_groups: '[]',
      profile_gpus: JSON.stringify(Object.fromEntries(gpusByProfile(spec.resources))),
      experiment,
      operation,
      ordinal: nextOrdinal(),
      state: 'queued',
      created_at: now(),
      ...specColumns(spec, followUps),
      sweep_id: spec.sweep?.id ?? null,
      gpus: spec.resources.gpus,
      gpu_grant: 'null',
      hparams: '{}',
      needs_cleanup: 0,
      ...NO_TOTALS,
      sandbox_faults: 0,
      replica,
      environment: refs.join(' ') || null,
      mix_token_hashes: '[]',
      images: '[]',
      metric_bytes: 0,
      sample_bytes: 0,
      metric_names_bound: 0,
      evaluated_tasks: isFreshEvaluation ? soleServedEnvironment(spec)?.tasks_digest : null,
      ...kept,
    })
    .execute();
  const detail = `${operation} ${experiment}${refs.length > 0 ? ` on ${refs.join(', ')}` : ''}`;
  await audit(tx, owner, { action: 'submit', subject: id, detail });
  for (const { ref, split } of environments)
    if (split === 'eval') await audit(tx, owner, { action: 'evaluate', subject: ref, detail: id });
  await carryEpisodes(tx, spec);
}

/** The only way that a run's state changes. False, with nothing changed, if its present state does not lead there. */
export async function transition(db: Db, id: string, state: RunState, changes: Partial<RunRow> = {}): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable('runs')
    .set({ ...changes, state, ...(state === 'running' && { launched_at: now() }) })
    .where('id', '=', id)
    .where('state', 'in', statesLeadingTo(state))
    .executeTakeFirst();
  if (numUpdatedRows > 0 && isFinal(state)) await announceEnd(db, id);
  return numUpdatedRows > 0;
}

/**
 * A queued run stops at once, and an active one is left to the supervisor. A pending retry is cancelled. False if the
 * run was stopping, or had ended for good.
 */
export async function requestStop(tx: Db, id: string, reason: string): Promise<boolean> {
  const run = await lockRun(tx, id);
  if (run.retry_pending) return settleRetry(tx, run, { why: `Its retry was cancelled. ${reason}` });
  if (run.state === 'queued') return transition(tx, id, 'stopped', { reason, ended_at: now() });
  return transition(tx, id, 'stopping', { reason, stop_requested_at: now() });
}

/**
 * Reads a run, and keeps others from changing it until the transaction ends. It writes the row to lock it, because
 * SQLite has no `select for update`.
 */
export function lockRun(tx: Db, id: string): Promise<RunRow> {
  return tx
    .updateTable('runs')
    .set((row) => ({ state: row.ref('state') }))
    .where('id', '=', id)
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** Frees the run's quota, ends its tokens and queues its `--then` steps or marks it for a retry, all at once. */
export async function finishRun({ db, runChanges }: Services, id: string, record: ExitRecord): Promise<void> {
  await db.transaction().execute(async (tx) => {
    const run = await lockRun(tx, id);
    // With no exit code the job never got to end by itself, so a stop that was asked for is what ended it.
    // A job that is refused the judge may end before the stop reaches it, and its work is still cut short.
    const wasStopped =
      run.stop_requested_at !== null &&
      (record.state === 'stopped' ||
        record.exit_code === null ||
        (await judgeAlertsOf(tx, id, ['judge_token_limit'])).length > 0);
    const state = wasStopped ? 'stopped' : record.state;
    const reason = wasStopped
      ? run.reason
      : (record.reason ?? (state === 'stopped' ? 'Its runner was sent SIGTERM.' : null));
    const hasEnded = await transition(tx, id, state, {
      reason,
      ...retryAfter(run, record, reason),
      exit_code: record.exit_code,
      ended_at: record.ended_at,
      runner_token_hash: null,
      job_token_hash: null,
      judge_token_hash: null,
      environment_judge_token_hash: null,
      needs_cleanup: 1,
    });
    if (!hasEnded || state !== 'succeeded' || run.stop_requested_at) return;
    for (const step of followUpsOf(run)) await enqueue(tx, run.replica, step, [], { owner: run.owner });
  });
  runChanges.emit(id);
}
