import type { JsonObject } from '../../../contract/json.ts';
import type { Mix } from '../../mix.ts';
import { RequestError } from '../../request-error.ts';
import { requireIndex } from './reset.ts';

/** OpenEnv's routes under `/{name}/`. They show what a reset would, and never an answer. */
export function taskListingRoutes(mix: Mix): Record<string, (request: JsonObject) => unknown> {
  const { size, split, identity } = mix;
  const listed = (index: number) => {
    const { environment, start, ref } = mix.memberAt(index);
    return { index, ...environment.tasks.at(index - start).visible, ...(mix.isMixed && { environment: ref }) };
  };
  const range = (start: number, stop: number) =>
    Array.from({ length: Math.max(0, stop - start) }, (_, offset) => listed(start + offset));
  /** Counted as a Python slice counts. */
  const bound = (value: unknown, fallback: number): number => {
    const position = value ?? fallback;
    if (typeof position !== 'number' || !Number.isInteger(position)) {
      throw new RequestError('VALIDATION_ERROR', 'start and stop must be whole numbers.');
    }
    return position < 0 ? Math.max(0, size + position) : Math.min(position, size);
  };
  return {
    'GET splits': () => [{ name: split, type: split === 'train' ? 'train' : 'test' }],
    'POST num_tasks': () => ({ num_tasks: size }),
    'POST tasks': () => ({ tasks: range(0, size), env_name: identity.name }),
    'POST task': ({ index }) => ({ task: listed(requireIndex(index, mix)) }),
    'POST task_range': ({ start, stop }) => ({ tasks: range(bound(start, 0), bound(stop, size)) }),
  };
}
