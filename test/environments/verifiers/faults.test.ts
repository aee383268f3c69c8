import { describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { type Reply, scriptedService } from '../../support/deployment/service.ts';
import { attempt, expectAllToFault, submitSteps } from '../../support/episodes/attempts.ts';
import { fixture } from '../../support/files.ts';

describe('an endpoint verifier', () => {
  async function withEndpoint(answer: Parameters<typeof scriptedService>[0], secret?: string) {
    const grader = await scriptedService(answer);
    const site = Deployment.forTest({ allowed_hosts: [grader.host] });
    await site.pushEnvironment({
      verifier: { kind: 'endpoint', url: `${grader.url}/verify`, secret },
      timeouts: { verify: 4 },
    });
    return { grader, site };
  }

  test("is sent the task and rollout with its owner's secret, and a retry repeats its idempotency key", async () => {
    const { grader, site } = await withEndpoint(
      (_, earlier) => (earlier.length === 0 ? { status: 502 } : { body: { reward: 0.5, details: { a: 1 } } }),
      'GRADER_KEY',
    );
    await site.addUsers('bob');
    await site.json('env share sums bob');
    await site.json('secret set GRADER_KEY not-the-owners', { as: 'bob' });
    const printEnv = `submit ${site.experiment('env | rev')} --environment admin/sums`;
    expect((await site.refusal(printEnv, { as: 'bob' })).message).toContain("admin's secret GRADER_KEY");
    await site.json('secret set GRADER_KEY level-stats-level');
    expect((await site.run(printEnv, { as: 'bob' })).log).not.toContain('level-stats-level');

    const run = await attempt(site, 'admin/sums', ['mine'], { as: 'bob' });
    expect(run.outcomes).toEqual([0.5]);
    expect((await site.json(`job samples ${run.run_id}`))[0].details).toEqual({ a: 1 });
    await attempt(site, 'sums', ['mine']);
    const request = {
      path: '/verify',
      headers: { authorization: 'Bearer level-stats-level' },
      body: {
        task: { prompt: 'What is 111 + 7000?', answer: 7111 },
        rollout: { text: 'mine', steps: [{ text: 'mine' }], state: {} },
      },
    };
    expect(grader.received).toMatchObject([request, request, request]);
    const [first, retry, next] = grader.received.map(({ headers }) => headers['idempotency-key']);
    expect([retry === first, next === first]).toEqual([true, false]);
  });

  test('that fails in any way is a fault, after bounded retries, and no redirect is followed', async () => {
    const elsewhere = await scriptedService(() => ({ body: { reward: 1 } }));
    const retried: Record<string, Reply> = {
      timeout: 'hang',
      crash: 'crash',
      '5xx': { status: 500, body: { reward: 0, trace: 'expected 7111' } },
      garbage: { body: 'OK' },
      NaN: { body: '{"reward": NaN}' },
      'missing field': { body: { score: 7111 } },
      'zero with an error': { body: { reward: 0, error: 'It crashed.' } },
      'bare value': { body: true },
      text: { body: { reward: '1' } },
    };
    const final: Record<string, Reply> = {
      refused: { status: 403 },
      redirect: { status: 307, headers: { location: elsewhere.url } },
    };
    const { grader, site } = await withEndpoint(({ body }) => ({ ...retried, ...final })[body.rollout.text] ?? {});
    await expectAllToFault(site, 'sums', Object.keys({ ...retried, ...final }), 'verifier');
    expect(grader.received).toHaveLength(3 * Object.keys(retried).length + Object.keys(final).length);
    expect(elsewhere.received).toEqual([]);
  });

  test('whose few faults end last in each step is let be, however long the pause between steps', async () => {
    const { site, grader } = await withEndpoint(({ body }) =>
      body.rollout.text === 'fine' ? { body: { reward: 1 } } : { status: 500 },
    );
    site.configure({ allowed_hosts: [grader.host], fault_grace: 1 });
    const step = [...Array(12).fill('failing'), ...Array(84).fill('fine')];
    const run = await site.run(submitSteps(site, [step, step], { pauseMs: 1100 }));
    expect(run).toMatchObject({ episodes: { scored: 168, faulted: 24 } });
    expect(run.alerts.map(({ code }) => code)).not.toContain('fault_rate');
  });

  test('on a host that is no longer allowed is refused, also to a run that resumes', async () => {
    const { site, grader } = await withEndpoint(() => ({}));
    const submit = `submit ${site.experiment('false')} --environment sums`;
    await site.json(`${submit} --wait`, {}, 1);
    site.configure({ allowed_hosts: ['127.0.0.1:1'] });
    for (const command of [submit, 'job resume']) {
      expect(await site.refusal(command)).toEqual({
        code: 'host_not_allowed',
        message: expect.stringContaining(grader.host),
      });
    }
  });
});

describe('a plugin verifier', () => {
  const push = (site: Deployment) =>
    site.pushEnvironment(
      { verifier: { kind: 'plugin', entry: 'plugin/v.mjs:verify' }, timeouts: { verify: 2 } },
      { 'plugin/v.mjs': fixture('plugins/verify.mjs') },
    );
  const KEEP_FAULTING = `import { EnvironmentClient } from 'tuneplane';
const environment = await EnvironmentClient.connect();
for (let end = Date.now() + Number(process.argv[2]), played = 0; Date.now() < end || played < 20; played++) {
  await environment.reset();
  await environment.reply('raise').catch(() => new Promise((resolve) => setTimeout(resolve, 10)));
}
environment.close();`;
  const faultFor = (site: Deployment, ms: number) =>
    `submit ${site.experiment(`node f.mjs ${ms}`, { 'f.mjs': KEEP_FAULTING })} --environment sums`;

  test('that fails in any way is a fault, with no reward in the database', async () => {
    const site = Deployment.forTest();
    await push(site);
    await expectAllToFault(site, 'sums', ['hang', 'die', 'raise', 'string', 'nan', 'no reward'], 'verifier');
    expect((await site.tp('job status')).stdout).toMatch(/0 scored, 6 faulted.*\nfaults +verifier 6/);
  });

  test('that keeps failing raises an alert and then ends the run, or only warns if so configured', async () => {
    const site = Deployment.forTest({ fault_grace: 1 });
    await push(site);
    const run = await site.json(`${faultFor(site, 60_000)} --then eval --wait`, {}, 1);
    expect(run).toMatchObject({
      state: 'failed',
      reason: expect.stringMatching(/fault rate.*because of the verifier/),
      follow_up_run_ids: [],
    });
    expect(run.alerts).toEqual([
      {
        code: 'fault_rate',
        message: expect.stringContaining('10 of the last 10'),
        raised_at: expect.any(String),
        over: false,
      },
    ]);

    site.configure({ fault_grace: 1, fault_action: 'warn' });
    expect((await site.run(faultFor(site, 4000))).alerts).toMatchObject([{ code: 'fault_rate' }]);
  });
});
