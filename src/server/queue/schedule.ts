import { ACTIVE_STATES } from '../../contract/run-state.ts';
import { quotaOf } from '../accounts/quotas.ts';
import { listUsers } from '../accounts/users.ts';
import { exclusively } from '../db/ordering.ts';
import { specOrProblem } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { requestStop, transition } from '../runs/lifecycle.ts';
import type { Services } from '../services/services.ts';
import { overDailyBudget, planQueue, type Situation } from './plan.ts';
import { loadHoldings } from './usage.ts';

const NOTHING = { gpus: 0, jobs: 0, daily_gpu_hours: 0, storage: 0 };

/** Checks every quota and reserves GPUs in one transaction, so that no burst of submissions can exceed either. */
export async function schedule({ db, settings }: Services): Promise<void> {
  const current = await settings.lastGood();
  const isMetered = (await listUsers(db)).some((user) => quotaOf(user, current).daily_gpu_hours !== null);
  const states = isMetered ? (['queued', ...ACTIVE_STATES] as const) : (['queued'] as const);
  // Taking the lock is a write, which an idle server should not make twice a second.
  if (!(await db.selectFrom('runs').select('id').where('state', 'in', states).limit(1).executeTakeFirst())) return;

  await exclusively(db, 'queue', async (tx) => {
    const at = Date.now();
    const users = (await listUsers(tx)).filter(({ disabled }) => !disabled);
    const quotas = new Map(users.map((user) => [user.name, quotaOf(user, current)]));
    const situation: Situation = {
      at,
      holdings: await loadHoldings(tx, at),
      quotaOf: (user) => quotas.get(user) ?? NOTHING,
    };

    for (const { id, owner } of overDailyBudget(situation)) {
      const budget = quotas.get(owner)?.daily_gpu_hours;
      if (budget !== undefined) await requestStop(tx, id, `The daily quota of ${budget} GPU-hours is used up.`);
    }

    const rows = await tx.selectFrom('runs').selectAll().where('state', '=', 'queued').orderBy('ordinal').execute();
    const queue = [];
    for (const run of rows) {
      const spec = specOrProblem(run);
      if (typeof spec === 'string') await explainQueued(tx, run, spec);
      else queue.push({ id: run.id, owner: run.owner, resources: spec.resources, run });
    }
    for (const [index, decision] of planQueue(queue, situation).entries()) {
      const run = queue[index]?.run;
      if ('grant' in decision) {
        const started = {
          gpu_grant: JSON.stringify(decision.grant),
          started_at: new Date(at).toISOString(),
          reason: null,
        };
        await transition(tx, decision.id, 'starting', started);
      } else if (run) {
        await explainQueued(tx, run, decision.waitsFor);
      }
    }
  });
}

/** A run that has been stopped since it was read keeps the reason for its stop. */
async function explainQueued(tx: Db, run: RunRow, reason: string): Promise<void> {
  if (run.reason === reason) return;
  await tx.updateTable('runs').set({ reason }).where('id', '=', run.id).where('state', '=', 'queued').execute();
}
