import { stringifyJson } from '../contract/json.ts';
import type { ServedTask } from '../tasks/task-set.ts';

/**
 * An object of these fields and `task`, as JSON. The task goes in as the push wrote it. Parsing it here would turn
 * 2.0 into 2, and a Python plugin would then get an int where its author wrote a float.
 */
export function jsonWithTask(fields: object, task: Pick<ServedTask, 'json'>): string {
  const members = Object.entries(fields).flatMap(([key, value]) =>
    value === undefined ? [] : `${JSON.stringify(key)}:${stringifyJson(value)}`,
  );
  return `{${[...members, `"task":${task.json}`].join(',')}}`;
}
