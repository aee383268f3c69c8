import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { TrainplaneError } from '../../contract/errors.ts';
import { note, wantsJson } from '../output/result.ts';

export const YES_FLAG = ['-y, --yes', 'do it without asking'] as const;
export const DRY_RUN_FLAG = ['--dry-run', 'only show what would go'] as const;

/** Shows what would go, and returns only if a person at a terminal agrees. */
export async function confirmDeletion(preview: string): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY || wantsJson())
    throw new TrainplaneError('usage', `${preview}\nNothing was changed. To go ahead, add --yes.`);
  note(preview);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = once(terminal, 'close').then(() => '');
  const answer = await Promise.race([terminal.question('This cannot be undone. Go ahead? [y/N] '), closed]).catch(
    () => '',
  );
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new TrainplaneError('usage', 'Nothing was changed.');
}
