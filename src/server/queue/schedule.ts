import { ACTIVE_STATES } from '../../contract/run-state.ts';
import { priorityWithin, quotaOf } from '../accounts/quotas.ts';
import { exclusively } from '../db/ordering.ts';
import { specOrProblem } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { requestStop, transition } from '../runs/lifecycle.ts';
import type { Services } from '../services/services.ts';
import type { Settings } from '../settings/schema.ts';
import { type Account, whose } from './limits.ts';
import type { Queued } from './line.ts';
import { maintenanceNotice } from './maintenance.ts';
import { overDailyBudget, planQueue, type Situation } from './plan.ts';
import { commitmentOf, loadHoldings, overrunOf } from './usage.ts';

interface Member extends Account {
  isDisabled: boolean;
}

interface Entry extends Queued {
  run: RunRow;
  /** The run's own, or the limit on it if that has been lowered since. */
  priority: number;
}

/** Checks every quota and reserves GPUs in one transaction, so that no burst of submissions can exceed either. */
export async function schedule({ db, settings }: Services): Promise<void> {
  const current = await settings.lastGood();
  const isMetered = (await loadAccounts(db, current)).some(({ quota }) => quota.daily_gpu_hours !== null);
  const states = isMetered ? (['queued', ...ACTIVE_STATES] as const) : (['queued'] as const);
  // Taking the lock is a write, which an idle server should not make twice a second.
  if (!(await db.selectFrom('runs').select('id').where('state', 'in', states).limit(1).executeTakeFirst())) return;

  await exclusively(db, 'queue', async (tx) => {
    const at = Date.now();
    const accounts = await loadAccounts(tx, current);
    const situation = { at, holdings: await loadHoldings(tx, at) };
    await stopOverBudget(tx, accounts, situation);

    const queue = await loadQueue(tx, accounts);
    for (const [index, decision] of planQueue(queue, situation).entries()) {
      const entry = queue[index];
      if (entry?.run.state !== 'queued') continue;
      if ('waitsFor' in decision) await explainQueued(tx, entry.run, decision.waitsFor + demotionOf(entry));
      else {
        await transition(tx, decision.id, 'starting', {
          gpu_grant: JSON.stringify(decision.grant),
          quota_groups: JSON.stringify(entry.accounts.slice(1).map(({ name }) => name)),
          started_at: new Date(at).toISOString(),
          reason: null,
        });
      }
    }
  });
}

async function loadAccounts(db: Db, settings: Settings): Promise<Member[]> {
  return (await db.selectFrom('users').selectAll().orderBy('name').execute()).map((row) => ({
    name: row.name,
    isGroup: row.kind === 'group',
    isDisabled: Boolean(row.disabled),
    quota: quotaOf(row, settings),
  }));
}

async function stopOverBudget(tx: Db, accounts: Account[], situation: Situation): Promise<void> {
  for (const account of accounts) {
    const group = account.isGroup ? ` group ${account.name}'s` : '';
    const { daily_gpu_hours: budget } = account.quota;
    const isSpent = commitmentOf(situation.holdings, account.name, situation.at).daily_gpu_hours >= (budget ?? 0);
    const reason = `The${group} daily quota of ${budget} GPU-hours is ${isSpent ? 'used up' : 'used or reserved by jobs with a time limit'}.`;
    for (const { id } of overDailyBudget(account, situation)) await requestStop(tx, id, reason);
  }
}

/**
 * The runs that may start, in their order. The others are told why they may not. A run whose retry is being admitted
 * stands in for that retry, so that no later job takes its GPUs meanwhile.
 */
async function loadQueue(tx: Db, accounts: Member[]): Promise<Entry[]> {
  const runs = tx.selectFrom('runs').selectAll();
  const rows = [
    ...(await runs.where('state', '=', 'queued').execute()),
    ...(await runs.where('retry_pending', '=', 1).execute()),
  ];
  const memberships = await tx.selectFrom('group_members').selectAll().execute();
  const drained = await maintenanceNotice(tx);
  const queue: Entry[] = [];
  for (const run of rows) {
    const spec = specOrProblem(run);
    const user = accounts.find(({ name }) => name === run.submitter);
    if (typeof spec === 'string') await explainQueued(tx, run, spec);
    else if (!user || user.isDisabled) await explainQueued(tx, run, disabledNotice(run));
    else if (drained) await explainQueued(tx, run, drained);
    else {
      const groups = memberships.filter(({ member }) => member === user.name).map(({ group_name }) => group_name);
      const own = [user, ...accounts.filter(({ name }) => groups.includes(name))];
      const priority = priorityWithin(
        own.map(({ quota }) => quota),
        run.priority,
      );
      const { id, owner } = run;
      queue.push({ id, owner, accounts: own, resources: spec.resources, overrunS: overrunOf(spec), run, priority });
    }
  }
  const placeOf = ({ run }: Entry) => run.place ?? run.ordinal;
  return queue.sort((a, b) => b.priority - a.priority || placeOf(a) - placeOf(b));
}

function disabledNotice({ submitter }: RunRow): string {
  return `Held because ${submitter} is disabled. It goes on after "tp admin enable ${submitter}".`;
}

function demotionOf({ run, priority, accounts }: Entry): string {
  const limiting = priority < run.priority && accounts.find(({ quota }) => quota.priority === priority);
  return limiting
    ? ` Its priority of ${run.priority} counts as ${priority}, since ${whose(limiting)} was lowered.`
    : '';
}

/** A run that has been stopped since it was read keeps the reason for its stop. */
async function explainQueued(tx: Db, run: RunRow, reason: string): Promise<void> {
  if (run.reason === reason) return;
  await tx.updateTable('runs').set({ reason }).where('id', '=', run.id).where('state', '=', 'queued').execute();
}
