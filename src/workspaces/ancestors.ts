import { posix } from 'node:path';

/** The folders that hold any of these, with the root. Each is visited once, however deep the policy has nested them. */
export function ancestorsOf(changes: { path: string }[]): Set<string> {
  const ancestors = new Set<string>();
  for (const { path } of changes) {
    for (let up = posix.dirname(path); !ancestors.has(up); up = posix.dirname(up)) ancestors.add(up);
  }
  return ancestors;
}
