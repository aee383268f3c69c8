import type { RunDetail } from '../../contract/api/runs.ts';
import { count } from './layout.ts';

/** From this share on, choosing the tasks would at least double what the same generation teaches. */
const LARGE_SHARE = 0.5;

/** Such as "40% of completion tokens". */
export function flatShareText({ unit, share_without_variance: share }: NonNullable<RunDetail['generation']>): string {
  return `${Math.round(100 * share)}% of ${unit.replace('_', ' ')}`;
}

/** The lines that a training run's status has on groups without variance. */
export function generationFacts({ run_id, generation }: RunDetail): Record<string, string | null> {
  if (!generation) return {};
  const { unit, total, without_variance: flat, share_without_variance: share } = generation;
  const amounts = `${flat.toLocaleString('en')} of ${count(total, unit === 'rollouts' ? 'rollout' : 'token')}`;
  const basis = unit === 'rollouts' ? '; the trainer did not give every token count' : '';
  return {
    generation: `${flatShareText(generation)} went to groups with no reward variance (${amounts} in the whole run${basis})`,
    'to teach more':
      share >= LARGE_SHARE ? `"tp job tasks ${run_id} --mixed" lists the tasks whose rewards differ` : null,
  };
}
