import { LRUCache } from 'lru-cache';
import { TrainplaneError } from '../../contract/errors.ts';
import type { ServedEnvironment } from '../../contract/job-spec.ts';
import { RECOVERY_STREAK } from '../../contract/recovery.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import {
  type Caller,
  type JudgeAlert,
  judgeAlertsOf,
  QUEUE_ALERT,
  queueAlert,
  TOKENS_UNKNOWN,
  tokenLimitAlert,
} from '../judge/alerts.ts';
import type { Asker } from '../judge/judge.ts';
import type { Shortfall } from '../judge/queue.ts';
import { judgeUseOf, NO_USE, recordJudgeUse } from '../judge/use.ts';
import { endAlert, raiseAlert } from '../records/alert-rows.ts';
import { lockRun, requestStop } from './lifecycle.ts';

/** For each run, the answers in time since this server last saw or foresaw a late one. After a restart the count begins again. */
const answersInTime = new LRUCache<string, number>({ max: 10_000 });

/** Asks the judge on a run's account: with its model, within its tokens, and with an alert if the queue is too long. */
export function askForRun<Answer>(
  db: Db,
  { run, asker, caller, environment }: { run: RunRow; asker: Asker; caller: Caller; environment?: ServedEnvironment },
  ask: (asker: Asker) => Promise<Answer>,
): Promise<Answer> {
  const { judge, supervision } = specOf(run);
  const timeouts = caller === 'plugin' ? environment?.serving.timeouts : undefined;
  // The request does not say whether a tool or a verifier asks, and the longer timeout raises no false alarm.
  const timeoutMs = timeouts && 1000 * Math.max(timeouts.tool, timeouts.verify);
  const limit = supervision.limits.judge_tokens;
  const { use } = asker;
  const onShortfall = (shortfall: Shortfall) => {
    answersInTime.delete(run.id);
    // If the alert cannot be stored now, the next forecast tries again.
    raise(db, run.id, queueAlert(shortfall, caller)).catch(() => {});
  };
  const onServed = (isInTime: boolean) => {
    if (isInTime) countAnswerInTime(db, run.id).catch(() => {});
    else answersInTime.delete(run.id);
  };
  const record = () => {
    const unrecorded = { ...use };
    Object.assign(use, NO_USE);
    return recordJudgeUse(db, run.id, unrecorded);
  };
  // Tokens are recorded before the turn passes on, so that the next request is checked against them.
  const meterUpTo =
    (tokens: number): Asker['meter'] =>
    async (askModel) => {
      await requireTokensLeft(db, run.id, tokens);
      try {
        const answer = await askModel();
        if (use.prompt_tokens + use.completion_tokens === 0) await raise(db, run.id, TOKENS_UNKNOWN);
        return answer;
      } finally {
        await record();
      }
    };
  return ask({
    ...asker,
    // A run keeps the model that it was admitted with, so that its rewards stay comparable.
    settings: { ...asker.settings, model: judge?.model ?? asker.settings.model },
    waiter: { key: run.id, timeoutMs, onShortfall, onServed },
    meter: limit === undefined ? undefined : meterUpTo(limit),
  }).finally(record);
}

/** The streak doubles with each alert that has ended, since another replica's queue may keep raising it. */
async function countAnswerInTime(db: Db, runId: string): Promise<void> {
  const streak = (answersInTime.get(runId) ?? 0) + 1;
  answersInTime.set(runId, streak);
  if (streak % RECOVERY_STREAK !== 0) return;
  const alerts = await judgeAlertsOf(db, runId, [QUEUE_ALERT.code]);
  const isOpen = alerts.some(({ over }) => !over);
  if (isOpen && streak < RECOVERY_STREAK * 2 ** (alerts.length - 1)) return;
  answersInTime.delete(runId);
  if (isOpen) await endAlert(db, runId, QUEUE_ALERT);
}

/** The count is read from the database, so it holds across restarts and replicas. */
async function requireTokensLeft(db: Db, runId: string, limit: number): Promise<void> {
  const { prompt_tokens, completion_tokens } = await judgeUseOf(db, runId);
  if (prompt_tokens + completion_tokens < limit) return;
  const alert = tokenLimitAlert(limit);
  await raise(db, runId, alert, (tx) => requestStop(tx, runId, alert.message));
  throw new TrainplaneError('quota_exceeded', alert.message);
}

async function raise(db: Db, runId: string, alert: JudgeAlert, withIt?: (tx: Db) => Promise<unknown>): Promise<void> {
  const isOpen = async (tx: Db) => (await judgeAlertsOf(tx, runId, [alert.code])).some(({ over }) => !over);
  if (await isOpen(db)) return;
  await db.transaction().execute(async (tx) => {
    // Alerts are numbered, so the run's own batches must wait.
    if ((await lockRun(tx, runId)).ended_at || (await isOpen(tx))) return;
    await raiseAlert(tx, runId, alert);
    await withIt?.(tx);
  });
}
