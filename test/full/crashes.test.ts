import { describe, test } from 'vitest';
import { expectToSurvive } from '../support/crashes/trial.ts';
import { lacks } from '../support/machine/needs.ts';

const lacksTools = await lacks('root', 'bubblewrap', 'python3', 'mount and pid namespaces');
const skips = { SQLite: lacksTools, PostgreSQL: lacksTools || (await lacks('postgresql')) };
const seeds = process.env.CRASH_SEED?.split(',').map(Number) ?? Array.from({ length: 30 }, (_, index) => index + 2);

describe.for(['SQLite', 'PostgreSQL'] as const)('on %s', (database) => {
  test.for(seeds)('every promise holds after the faults of seed %d', { skip: skips[database] }, (seed) =>
    expectToSurvive(seed, database),
  );
});
