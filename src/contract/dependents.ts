import type { Dependents } from './api/storage.ts';

/** As in "3 runs (run-a, run-b, 1 that you may not see)". */
export function describeDependents({ count, named, hidden }: Dependents, noun: string): string {
  const more = count - named.length - hidden;
  const parts = [...named, more > 0 && `${more} more`, hidden > 0 && `${hidden} that you may not see`].filter(Boolean);
  const which = count === hidden ? 'that you may not see' : `(${parts.join(', ')})`;
  return `${count} ${noun}${count === 1 ? '' : 's'} ${which}`;
}
