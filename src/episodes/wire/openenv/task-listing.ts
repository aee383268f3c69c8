import type { JsonObject } from '../../../contract/json.ts';
import type { Environment } from '../../environment.ts';
import { RequestError } from '../../request-error.ts';
import { requireIndex } from './reset.ts';

/** OpenEnv's routes under `/{name}/`. They show what a reset would, and never an answer. */
export function taskListingRoutes({ serving, tasks }: Environment): Record<string, (request: JsonObject) => unknown> {
  const listed = (index: number) => ({ index, ...tasks.at(index).visible });
  const range = (start: number, stop: number) =>
    Array.from({ length: Math.max(0, stop - start) }, (_, offset) => listed(start + offset));
  /** Counted as a Python slice counts. */
  const bound = (value: unknown, fallback: number): number => {
    const position = value ?? fallback;
    if (typeof position !== 'number' || !Number.isInteger(position)) {
      throw new RequestError('VALIDATION_ERROR', 'start and stop must be whole numbers.');
    }
    return position < 0 ? Math.max(0, tasks.size + position) : Math.min(position, tasks.size);
  };
  return {
    'GET splits': () => [{ name: serving.split, type: serving.split === 'train' ? 'train' : 'test' }],
    'POST num_tasks': () => ({ num_tasks: tasks.size }),
    'POST tasks': () => ({ tasks: range(0, tasks.size), env_name: serving.name }),
    'POST task': ({ index }) => ({ task: listed(requireIndex(index, tasks)) }),
    'POST task_range': ({ start, stop }) => ({ tasks: range(bound(start, 0), bound(stop, tasks.size)) }),
  };
}
