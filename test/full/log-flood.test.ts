import { test } from 'vitest';
import { DEFAULT_RUN_LIMITS, GIB } from '../../src/contract/limits.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { expectFloodIsSurvived, FLOODS } from '../support/deployment/log-flood.ts';
import { withHeapOf } from '../support/machine/memory.ts';

test.each(FLOODS)('a job that prints 5 GiB as %s is held to the default limit', async (name, flood) => {
  const site = Deployment.forTest({}, withHeapOf(200));
  console.log(
    name,
    await expectFloodIsSurvived(site, { flood, printed: 5 * GIB, limit: DEFAULT_RUN_LIMITS.log_bytes }),
  );
});
