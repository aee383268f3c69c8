import { TrainplaneError } from '../../contract/errors.ts';
import { note } from '../output/result.ts';
import { canAsk, confirmed } from './confirm.ts';

export const YES_FLAG = ['-y, --yes', 'do it without asking'] as const;
export const DRY_RUN_FLAG = ['--dry-run', 'only show what would go'] as const;

/** Shows what would go, and returns only if a person at a terminal agrees. */
export async function confirmDeletion(preview: string): Promise<void> {
  if (!canAsk()) throw new TrainplaneError('usage', `Nothing was changed. To go ahead, add --yes.\n${preview}`);
  note(preview);
  if (!(await confirmed('This cannot be undone. Go ahead?')))
    throw new TrainplaneError('usage', 'Nothing was changed.');
}
