import { describe } from 'vitest';
import { Deployment } from './support/deployment.ts';
import { executorContract } from './support/executor-contract.ts';
import { lacks } from './support/needs.ts';
import { runnerPid, runnersOf } from './support/processes.ts';

describe.skipIf(await lacks('bubblewrap'))('the local executor', () => {
  const site = Deployment.forSuite({ stop_grace: 3 });
  executorContract({
    site,
    isolation: 'bubblewrap',
    cancel: async (runId) => process.kill(runnerPid(site, runId), 'SIGTERM'),
    killRunner: async (runId) => process.kill(runnerPid(site, runId), 'SIGKILL'),
    leftovers: async (runId) => runnersOf(runId).join(),
  });
});
