import { test } from 'vitest';
import { expectToSurvive } from '../support/crashes/trial.ts';
import { lacks } from '../support/machine/needs.ts';

const skip = await lacks('root', 'bubblewrap', 'python3', 'mount and pid namespaces');
const seeds = process.env.CRASH_SEED?.split(',').map(Number) ?? Array.from({ length: 30 }, (_, index) => index + 2);

test.for(seeds)('every promise holds after the faults of seed %d', { skip }, expectToSurvive);
