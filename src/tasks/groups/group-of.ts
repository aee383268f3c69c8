// A task's group is its value in the column that the manifest's `group_by` names.
import { type JsonObject, parseJson } from '../../contract/json.ts';
import { findColumn, isBlank, valueAt } from '../columns/columns.ts';
import type { ServedTask } from '../task-set.ts';

/** The group of the tasks that have no value. */
export const NO_GROUP = '(none)';

const groups = new WeakMap<ServedTask, string>();

/** Undefined if the environment has no `group_by`. */
export function groupOf(task: ServedTask, column: string | undefined): string | undefined {
  if (column === undefined) return undefined;
  const group = groups.get(task) ?? groupNamed(groupValueIn(task.json, column));
  groups.set(task, group);
  return group;
}

/** It reads the task's line in the bundle, so that the push checks just what a run will find. */
export function groupValueIn(json: string, name: string): unknown {
  const columns = parseJson(json) as JsonObject;
  return valueAt(findColumn(name, columns) ?? name, columns);
}

export function groupNamed(value: unknown): string {
  // A database cannot hold a NUL or half a character, and would merge names that differ only in those.
  return isBlank(value)
    ? NO_GROUP
    : String(value)
        .replace(/\s+/g, ' ')
        .replace(/[\p{Cc}\p{Surrogate}]/gu, '\uFFFD')
        .trim();
}
