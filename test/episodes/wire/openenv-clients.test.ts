import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { fixture } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { virtualEnvironment } from '../../support/machine/python.ts';

const lacksPython = await lacks('python3.10 or later');
const NO_TELEMETRY = '--env-var HF_HUB_DISABLE_TELEMETRY=1 --env-var GRADIO_ANALYTICS_ENABLED=False';

describe.skipIf(lacksPython).each(['openenv==0.10.0', 'openenv-core==0.3.0'])('inside a job, %s', (release) => {
  const site = Deployment.forSuite();
  let env: NodeJS.ProcessEnv;
  beforeAll(async () => {
    env = await virtualEnvironment(release);
    await site.pushEnvironment({ tools: 'plugin/tools.py:Tools' }, { 'plugin/tools.py': fixture('plugins/tools.py') });
  });
  const run = (script: string) =>
    site.run(
      `submit ${site.experiment(script, { 'stock_clients.py': fixture('peers/stock_clients.py') })} --environment sums ${NO_TELEMETRY}`,
      { env },
    );

  test('runs episodes with GenericEnvClient and MCPToolClient', async () => {
    const { log, episodes } = await run(`python3 stock_clients.py ${release.split('==')[0]}`);
    expect(log).toContain(`passed with ${release}`);
    expect(episodes).toEqual({
      scored: 3,
      faulted: 1,
      abandoned: 0,
      undecided: 0,
      unreadable: 0,
      mean_reward: 2 / 3,
      components: {},
    });
  });

  test('passes "openenv validate --url"', async () => {
    const { log } = await run('openenv validate --url "$TUNEPLANE_JOB_ENVIRONMENT_URL" --json');
    expect(JSON.parse(log.slice(log.indexOf('{')))).toMatchObject({
      passed: true,
      summary: { passed_count: 6, failed_criteria: [] },
    });
  });
});
