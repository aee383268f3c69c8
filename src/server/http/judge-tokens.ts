// A run's trainer and its environments ask the judge with different tokens, since they may use different rubrics.
import type { JobSpec } from '../../contract/job-spec.ts';
import { isMix } from '../../contract/mix.ts';
import { hashOf, randomToken } from '../accounts/tokens.ts';
import type { Db, RunRow } from '../db/tables.ts';

/**
 * In a mix, an environment's token is `<the part that all share>.<its own part>`. The first finds the run. The second
 * keeps one owner's plugin from asking as another owner's environment.
 */
export async function issueJudgeTokens(
  db: Db,
  spec: JobSpec,
): Promise<{ trainer: string; environment: string; mix: string[] }> {
  const [trainer, environment] = [randomToken('judge'), randomToken('judge')];
  const mix = isMix(spec) ? spec.environments.map(() => `${environment}.${randomToken('judge')}`) : [];
  const hashes = {
    judge_token_hash: hashOf(trainer),
    environment_judge_token_hash: hashOf(environment),
    mix_token_hashes: JSON.stringify(mix.map(hashOf)),
  };
  await db.updateTable('runs').set(hashes).where('id', '=', spec.run_id).execute();
  return { trainer, environment, mix };
}

export function sharedPartOf(token: string): string {
  return token.split('.', 1)[0] ?? '';
}

/** Whose token it is: the trainer's, or that of the environment at this place in the spec. */
export function holderOf(run: RunRow, token: string): 'trainer' | number | undefined {
  const hash = hashOf(token);
  if (hash === run.judge_token_hash) return 'trainer';
  const mix: string[] = JSON.parse(run.mix_token_hashes);
  const position = (mix.length > 0 ? mix : [run.environment_judge_token_hash]).indexOf(hash);
  return position < 0 ? undefined : position;
}
