import type { JudgeUse } from '../../contract/api/judge.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Db } from '../db/tables.ts';
import type { Settings } from '../settings/schema.ts';
import type { Asker } from './judge.ts';

export const NO_USE: JudgeUse = { requests: 0, cached: 0, failed: 0, prompt_tokens: 0, completion_tokens: 0 };

/** `subject` is what needs the judge, for the message. */
export function requireJudge({ judge, judge_api_key: key }: Settings, subject: string): Asker['settings'] {
  if (judge) return { ...judge, api_key: key ?? judge.api_key };
  throw new TrainplaneError(
    'judge_unavailable',
    `${subject} needs a judge, and this deployment has none. Ask an administrator to set "judge: {url, model}" in server.yaml.`,
  );
}

export async function recordJudgeUse(db: Db, runId: string, use: JudgeUse): Promise<void> {
  await db
    .insertInto('judge_use')
    .values({ run_id: runId, ...use })
    .onConflict((conflict) =>
      conflict.column('run_id').doUpdateSet((row) => {
        const counters = Object.keys(use) as (keyof JudgeUse)[];
        return Object.fromEntries(counters.map((counter) => [counter, row(`judge_use.${counter}`, '+', use[counter])]));
      }),
    )
    .execute();
}

export async function judgeUseOf(db: Db, runId: string): Promise<JudgeUse> {
  return (await db.selectFrom('judge_use').selectAll().where('run_id', '=', runId).executeTakeFirst()) ?? NO_USE;
}
