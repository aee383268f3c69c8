import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { createDatabase, Postgres } from '../../support/deployment/postgres.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { playMoves, RIGHT } from '../../support/episodes/moves.ts';
import { lacks } from '../../support/machine/needs.ts';

describe.skipIf(await lacks('postgresql'))('two replicas on one database', () => {
  let postgres: Postgres;
  afterAll(() => postgres.close());
  const [a, b] = [Deployment.forSuite(), Deployment.forSuite()];
  const bob = { as: 'bob' };
  const stateOf = async (runId: string) => (await b.api().run(runId)).state;

  beforeAll(async () => {
    postgres = await Postgres.start();
    a.env.TUNEPLANE_DATABASE_URL = b.env.TUNEPLANE_DATABASE_URL = createDatabase(postgres.dir);
    await Promise.all([a, b].map((site) => site.json('server start')));
    await a.addUsers('bob');
    Object.assign(b.tokens, a.tokens);
  });

  test('may start at once, and each uses what was stored through the other', async () => {
    expect((await b.api().users()).map(({ name }) => name)).toEqual(['admin', 'bob']);
    const pushes = await Promise.all([a, b].map((site) => site.pushEnvironment()));
    expect(pushes.map(({ created }) => created).sort()).toEqual([false, true]);
    await a.json('secret set KEY a-long-value');
    const run = await playMoves(b, 'eval --environment sums --secret KEY', RIGHT);
    expect(await a.api().run(run.run_id)).toMatchObject({ report: { score: 1 }, out_dir: run.out_dir });
  });

  test('start each job once, and never exceed a quota', async () => {
    await a.json('admin set-quota bob --gpus 4');
    const submission = {
      ...(await submissionOf(a, a.experiment('echo started >> "$TUNEPLANE_OUT_DIR/starts"; sleep 0.5'), 'bob')),
      profiles: ['h200:2'],
    };
    const submitted = await Promise.all([a, b, a, b, a, b, a, b].map((site) => site.api('bob').submit(submission)));
    const runs = await Promise.all(submitted.map(({ run_id }) => b.ended(run_id)));
    expect(runs.map(({ state, out_dir }) => [state, readFileSync(join(out_dir, 'starts'), 'utf8')])).toEqual(
      Array(8).fill(['succeeded', 'started\n']),
    );
    const activeAt = (time: string) =>
      runs.filter(({ started_at, ended_at }) => String(started_at) <= time && time < String(ended_at));
    expect(Math.max(...runs.map(({ started_at }) => activeAt(String(started_at)).length))).toBe(2);
  });

  test("take over a queued run when its server dies, and leave that machine's running job to it", async () => {
    await a.json('admin set-quota bob --jobs 1');
    const blocker = await b.start(`submit ${b.experiment(FOREVER)}`, bob);
    const queued = await a.start(`submit ${a.experiment('true')}`, bob);
    const running = await a.start(`submit ${a.experiment(FOREVER)}`);
    await a.untilLogged(running, 'ready');
    process.kill(a.address.pid, 'SIGKILL');
    await b.json(`job stop ${blocker}`);
    expect((await b.ended(queued)).state).toBe('succeeded');
    expect(await stateOf(running)).toBe('running');
    await a.json('server start');
    expect((await b.json(`job stop ${running}`)).exit_code).not.toBeNull();
  });

  test('are not ready while the database is down, and lose nothing by it', async () => {
    const script = 'echo ready; cd "$TUNEPLANE_OUT_DIR"; until [ -e go ]; do sleep 0.05; done; seq 30; touch printed';
    const { run_id: runId, out_dir: out } = await a.json(`submit ${a.experiment(script)}`);
    await a.untilLogged(runId, 'ready');
    const statuses = () =>
      Promise.all(['health', 'ready'].map(async (route) => (await fetch(`${a.address.url}/api/${route}`)).status));
    await postgres.down();
    expect(await statuses()).toEqual([200, 503]);
    writeFileSync(join(out, 'go'), '');
    await expect.poll(() => existsSync(join(out, 'printed'))).toBe(true);
    // The outage goes on for a while, so that the runner's deliveries fail too.
    await sleep(4000);
    await postgres.up();
    await expect.poll(statuses).toEqual([200, 200]);
    const { state, log } = await b.ended(runId);
    expect([state, log]).toEqual([
      'succeeded',
      expect.stringContaining(`ready\n${Array.from({ length: 30 }, (_, n) => n + 1).join('\n')}\n`),
    ]);
  });

  test('a third that cannot see the shared folder is refused', async () => {
    const c = Deployment.forTest(
      {},
      { TUNEPLANE_DATABASE_URL: a.env.TUNEPLANE_DATABASE_URL, TUNEPLANE_SHARED_DIR: '/nonexistent' },
    );
    expect((await c.refusal('server start')).message).toContain('does not find them in /nonexistent');
  });
});
