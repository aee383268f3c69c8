// The alerts that the server raises about a run's use of the judge. The run's runner copies them into its log.
import type { Alert, StoredAlert } from '../../contract/api/ingest.ts';
import { formatCount } from '../../contract/limits.ts';
import type { Db } from '../db/tables.ts';
import type { Shortfall } from './queue.ts';

const CODES = ['judge_queue', 'judge_token_limit', 'judge_tokens_unknown'] as const;

export type JudgeAlert = Alert & { code: (typeof CODES)[number]; subject?: string };

export const QUEUE_ALERT = { code: 'judge_queue', subject: 'judge' } as const;

export async function judgeAlertsOf(
  db: Db,
  runId: string,
  codes: readonly JudgeAlert['code'][] = CODES,
): Promise<StoredAlert[]> {
  const rows = await db
    .selectFrom('alerts')
    .select(['code', 'message', 'ended_at'])
    .where('run_id', '=', runId)
    .where('code', 'in', codes)
    .orderBy('seq')
    .execute();
  return rows.map(({ ended_at, ...alert }) => ({ ...alert, over: ended_at !== null }));
}

/** Only the rubric verifier's deadline is the client's `reply_timeout_s` alone, which is why only its advice names that. */
export type Caller = 'rubric' | 'plugin' | 'job';

export function queueAlert(shortfall: Shortfall, caller: Caller): JudgeAlert {
  const { late, requests, answerS, allowedS, concurrency, neededConcurrency, neededS } = shortfall;
  const fixes = [
    caller === 'rubric' &&
      `pass reply_timeout_s=${neededS} at each reset, and let the client itself wait longer than that`,
    neededConcurrency &&
      `ask an administrator to set judge.concurrency to ${neededConcurrency} in server.yaml, if the judge can take that many`,
  ].filter(Boolean);
  const message =
    `The judge takes ${Number(answerS.toPrecision(2))} s for an answer, and has about ${formatCount(requests)} requests to serve, ${concurrency} at a time. ` +
    `So about ${formatCount(late)} of this run's will miss their deadline of ${Math.round(allowedS)} s, and fault. ` +
    `To fix that, ${fixes.join('; or ') || 'use a faster judge'}.`;
  return { ...QUEUE_ALERT, message };
}

export function tokenLimitAlert(limit: number): JudgeAlert {
  const message =
    `The run has used its ${formatCount(limit)} judge tokens, so it was stopped. Episodes that were not judged are faults, with no reward. ` +
    'Run "tp job resume" to go on with as many again, or first ask an administrator to raise judge_token_limit.';
  return { code: 'judge_token_limit', message };
}

export const TOKENS_UNKNOWN: JudgeAlert = {
  code: 'judge_tokens_unknown',
  message:
    'The judge\'s replies give no token counts, so judge_token_limit cannot hold for this run. Ask an administrator to have the judge report "usage".',
};
