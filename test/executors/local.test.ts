import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { executorContract, UNTIL_GO } from '../support/executors/executor-contract.ts';
import { lacks } from '../support/machine/needs.ts';
import { runnerPid, runnersOf } from '../support/machine/processes.ts';

describe.skipIf(await lacks('bubblewrap'))('the local executor', () => {
  const site = Deployment.forSuite({ stop_grace: 3 });
  executorContract({
    site,
    isolation: 'bubblewrap',
    cancel: async (runId) => process.kill(runnerPid(site, runId), 'SIGTERM'),
    killRunner: async (runId) => process.kill(runnerPid(site, runId), 'SIGKILL'),
    leftovers: async (runId) => runnersOf(runId).join(),
  });

  test('a runner that the server never wrote down is found again', async () => {
    const runId = await site.start(`submit ${site.experiment(`echo ready; ${UNTIL_GO}`)}`);
    await site.untilLogged(runId, 'ready');
    await site.json('server stop');
    rmSync(join(site.home.runs, runId, 'runner.json'));
    await site.json('server start');
    // A submission waits for a pass over all active runs.
    await site.run(`submit ${site.experiment('true')}`);
    writeFileSync(join((await site.api().run(runId)).out_dir, 'go'), '');
    expect((await site.ended(runId)).state).toBe('succeeded');
  });
});
