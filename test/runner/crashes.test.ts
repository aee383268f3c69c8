import { inject, test } from 'vitest';
import { expectToSurvive } from '../support/crashes/trial.ts';
import { lacks } from '../support/machine/needs.ts';

const skip = await lacks('root', 'bubblewrap', 'mount and pid namespaces');
const database = inject('postgresDir') ? 'PostgreSQL' : 'SQLite';

test.for([1])('every promise holds after the faults of seed %d', { skip, timeout: 600_000 }, (seed) =>
  expectToSurvive(seed, database),
);
