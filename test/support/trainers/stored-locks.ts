import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const LOCKS = join(import.meta.dirname, '../../fixtures', 'releases', 'locks');

/** The experiments that each release locked. scripts/record-locks.mjs keeps them. */
export const STORED_LOCKS = readdirSync(LOCKS).flatMap((release) =>
  readdirSync(join(LOCKS, release)).map((name) => {
    const dir = join(LOCKS, release, name);
    const { recipe, framework } = JSON.parse(readFileSync(join(dir, 'recipe.lock.json'), 'utf8'));
    return {
      release,
      dir,
      method: recipe.name as string,
      digest: recipe.digest as string,
      frameworkVersion: framework.version as string,
      runtimeId: framework.runtime_id as string,
    };
  }),
);
