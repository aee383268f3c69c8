import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { RETRY_PAUSES_S } from '../../../src/server/webhooks/deliver.ts';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { type Received, type Reply, scriptedService } from '../../support/deployment/service.ts';
import { startRun } from '../../support/episodes/live-run.ts';
import { fixture } from '../../support/files.ts';

const site = Deployment.forSuite();
const OK = { body: 'ok' };
const PATH = '/services/T000/B000/the-secret-part';

async function subscribe(user: string, answer: () => Reply, flags: string[] = []) {
  const receiver = await scriptedService(answer);
  site.configure({ allowed_hosts: [receiver.host], public_url: 'https://tp.example' });
  await site.addUsers(user);
  const { id, secret } = await site.json(['webhook', 'add', ...flags], { as: user, input: `${receiver.url}${PATH}\n` });
  onTestFinished(() => withDatabase(site, async (db) => void (await db.deleteFrom('deliveries').execute())));
  const standing = async () => (await site.api(user).webhooks())[0];
  const verified = ({ raw, headers }: Received) => new Webhook(secret).verify(raw, headers as Record<string, string>);
  return { ...receiver, id, standing, verified, as: { as: user } };
}

const untilOutboxEmpty = () =>
  expect.poll(() => withDatabase(site, (db) => db.selectFrom('deliveries').select('id').execute())).toEqual([]);

const makeDue = (changes: object = {}) =>
  withDatabase(site, (db) =>
    db
      .updateTable('deliveries')
      .set({ due_at: new Date(0).toISOString(), ...changes })
      .execute(),
  );

test("an evaluation's end is signed, gives its score, and shows no task", async () => {
  const hook = await subscribe('alice', () => OK);
  await site.pushEnvironment({}, {}, hook.as);
  const player = site.experiment('node play.mjs 7888 0', { 'play.mjs': fixture('jobs/play.mjs') });
  await site.run(`submit ${site.experiment('true')}`);
  const { run_id, report } = await site.run(`eval ${player} --environment sums`, hook.as);
  await untilOutboxEmpty();

  const [request] = hook.received as [Received];
  expect(hook.received).toMatchObject([{ path: PATH, headers: { 'content-type': 'application/json' } }]);
  expect(hook.verified(request)).toMatchObject({
    type: 'run.ended',
    text: expect.stringMatching(
      `^${run_id} \\(eval ${player} on alice/sums@1.0.0\\) succeeded.\nScore 0.5 .* on 2 tasks. Held out: ${report?.held_out}.`,
    ),
    data: { run_id, state: 'succeeded', url: `https://tp.example/runs/${run_id}`, report: { score: 0.5 } },
  });
  expect(() => hook.verified({ ...request, raw: request.raw.replace('0.5', '0.9') })).toThrow('signature');
  expect(request.raw).not.toMatch(/\+ 7000|\b7888\b/);

  expect(await hook.standing()).toMatchObject({
    url: hook.url,
    pending: 0,
    last_error: null,
    delivered_at: expect.any(String),
  });
  const stored = await withDatabase(site, (db) => db.selectFrom('webhooks').selectAll().execute());
  expect(JSON.stringify([stored, await site.api().audit({})])).not.toContain('the-secret-part');
});

test('an alert is sent only the first three times, and its end never', async () => {
  const receiver = await scriptedService(() => OK);
  site.configure({ allowed_hosts: [receiver.host] });
  const run = await startRun(site, 'submit');
  const { id } = await site.api().addWebhook({ url: receiver.url });
  onTestFinished(async () => void (await site.api().removeWebhook(id)));
  const alert = { code: 'too_hard', subject: 'episodes', message: 'It solves nothing.' };
  await run.send(
    'alerts',
    Array(12)
      .fill([JSON.stringify(alert), JSON.stringify({ ...alert, over: true })])
      .flat(),
  );
  await run.stop();
  await untilOutboxEmpty();
  expect(receiver.received.map(({ raw }) => JSON.parse(raw))).toMatchObject([
    ...Array(3).fill({ type: 'run.alert' }),
    { type: 'run.ended', text: expect.stringContaining('Alerts: too_hard (over).') },
  ]);
});

test('an alert is sent while the run goes on', async () => {
  const hook = await subscribe('bob', () => OK, ['--only', 'run.alert']);
  const report =
    "import { report } from 'tuneplane'; report.logHparams({ big: 'x'.repeat(2 ** 21) }); setInterval(() => {}, 1000);";
  const id = await site.start(`submit ${site.experiment('node job.mjs', { 'job.mjs': report })}`, hook.as);
  await expect.poll(() => hook.received.length).toBe(1);
  const { state, alerts } = await site.api('bob').run(id);
  expect([state, alerts.length]).toEqual(['running', 1]);
  expect(hook.received.map(hook.verified)).toMatchObject([
    { type: 'run.alert', data: { run_id: id, alert: { code: alerts[0]?.code, message: alerts[0]?.message } } },
  ]);

  await site.json(`job stop ${id}`);
  await untilOutboxEmpty();
  expect(hook.received).toHaveLength(1);
});

test('a short run in which every episode faulted raises its alert as it ends', async () => {
  const hook = await subscribe('gina', () => OK, ['--only', 'run.alert']);
  const verifier = { kind: 'plugin', entry: 'plugin/v.mjs:verify' };
  await site.pushEnvironment(
    { verifier },
    { 'plugin/v.mjs': "export function verify() { throw new Error('no'); }" },
    hook.as,
  );
  const player = site.experiment('node play.mjs 1', { 'play.mjs': fixture('jobs/play.mjs') });
  await site.run(`submit ${player} --environment sums`, hook.as);
  await untilOutboxEmpty();
  expect(hook.received.map(hook.verified)).toMatchObject([{ data: { alert: { code: 'nothing_scored' } } }]);

  for (const disabled of [true, false]) await site.api().changeUser('gina', { disabled });
  site.tokens.gina = (await site.api().issueToken({ user: 'gina' })).token;
  expect(await hook.standing()).toBeUndefined();
});

test('a message outlives a server that is killed while it is sent, and keeps its id', async () => {
  const answers: Reply[] = [{ status: 503 }, 'hang'];
  const hook = await subscribe('carol', () => answers.shift() ?? OK);
  await site.json(`submit ${site.experiment('exit 3')} --wait`, hook.as, 1);
  await expect.poll(() => hook.received.length).toBe(2);
  expect(await hook.standing()).toMatchObject({ pending: 1, last_error: 'It answered with HTTP 503.' });

  const { pid } = site.address;
  process.kill(pid, 'SIGKILL');
  await expect.poll(async () => (await site.tp('server start')).code === 0 && site.address.pid !== pid).toBe(true);
  await makeDue();
  await untilOutboxEmpty();
  expect(new Set(hook.received.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
  expect(hook.received.map(hook.verified)[2]).toMatchObject({ data: { state: 'failed', exit_code: 3 } });
  expect(await hook.standing()).toMatchObject({ last_error: null, given_up: 0 });
});

test('only allowed hosts are reached: at the start, after a change of settings, and through no redirect', async () => {
  const elsewhere = await scriptedService(() => OK);
  const hook = await subscribe('dave', () => ({ status: 307, headers: { location: elsewhere.url } }));
  expect(await site.refusal(['webhook', 'add', elsewhere.url], hook.as)).toMatchObject({ code: 'host_not_allowed' });
  expect((await site.json(`webhook test ${hook.id}`, hook.as, 1)).error).toContain('Redirects are not followed');

  site.configure({});
  await site.run(`submit ${site.experiment('true')}`, hook.as);
  await expect.poll(async () => (await hook.standing())?.last_error).toContain('allowed_hosts');
  await expect
    .poll(() => makeDue({ attempts: RETRY_PAUSES_S.length }).then(hook.standing))
    .toMatchObject({ pending: 0, given_up: 1 });
  expect([hook.received.length, elsewhere.received.length]).toEqual([1, 0]);
});

test.each([
  ['erin', 'no longer see the run', () => site.api().transfer('erin', { to: 'admin' })],
  ['frank', 'no longer sign in', () => site.api().changeUser('frank', { disabled: true })],
])('a message is dropped if %s may %s', async (user, _, loseAccess) => {
  const hook = await subscribe(user, () => OK);
  site.configure({});
  await site.run(`submit ${site.experiment('true')}`, hook.as);
  await expect.poll(async () => (await hook.standing())?.last_error).toContain('allowed_hosts');
  await loseAccess();
  site.configure({ allowed_hosts: [hook.host] });
  await makeDue();
  await untilOutboxEmpty();
  expect(hook.received).toEqual([]);
});
