import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { isAlive } from '../../src/isolation/process-table.ts';
import { Deployment, FOREVER } from '../support/deployment/deployment.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { commandLine, episodeServerPid, runnerPid, uniqueSleep } from '../support/machine/processes.ts';

const PLAY = { 'play.mjs': fixture('jobs/play.mjs') };
const lacksBubblewrap = await lacks('bubblewrap');
const untilGo = 'until [ -e "$TUNEPLANE_OUT_DIR/go" ]; do sleep 0.05; done';

for (const isolation of ['bubblewrap', 'none']) {
  describe.skipIf(isolation === 'bubblewrap' && lacksBubblewrap)(`a job with isolation: ${isolation}`, () => {
    const settings = { stop_grace: 3, bwrap: isolation === 'none' ? '/no/such/bwrap' : 'bwrap' };
    const site = Deployment.forSuite(settings);
    const outOf = (runId: string) => join(site.home.storage, 'runs', runId, 'out');
    const go = (runId: string) => writeFileSync(join(outOf(runId), 'go'), '');
    const begin = async (script: string, flags = '', files = {}) => {
      const runId = await site.start(`submit ${site.experiment(script, files)}${flags}`);
      await site.untilLogged(runId, 'ready');
      return runId;
    };
    beforeAll(() => site.pushEnvironment());

    test('is served the split of its operation, and says so in the two launcher lines', async () => {
      const experiment = site.experiment('node play.mjs 7111 7999; echo "$TUNEPLANE_JOB_ENVIRONMENT_URL"', PLAY);
      for (const [command, split, prompts] of [
        ['submit', 'train', 'What is 111 + 7000? -> 1\nWhat is 222 + 7000? -> 0'],
        ['eval', 'eval', 'What is 888 + 7000? -> 0\nWhat is 999 + 7000? -> 1'],
      ]) {
        const run = await site.run(`${command} ${experiment} --environment sums`);
        const [origin] = /http:\/\/127\.0\.0\.1:\d+/.exec(run.log) ?? [];
        expect(run.log.replace(/^isolation.*\n/, '')).toBe(
          `environment: admin/sums@1.0.0 (openenv) served at ${origin}\nenvironment: split=${split}\n${prompts}\n${origin}/e/***\n`,
        );
        expect(run).toMatchObject({
          isolation,
          exit_code: 0,
          episodes: { scored: 2, faulted: 0, abandoned: 0, mean_reward: 0.5 },
        });
      }
    });

    test('streams its log live, with stdout and stderr in order, to the last byte', async () => {
      const lines = 'for i in $(seq 500); do echo out $i; echo érr $i > /dev/stderr; done';
      const runId = await site.start(
        `submit ${site.experiment(`echo ready; ${untilGo}; ${lines}; printf 'no \\0 newline'`)}`,
      );
      const follower = site.spawn('job logs');
      let seen = '';
      follower.stdout.setEncoding('utf8').on('data', (text) => {
        seen += text;
      });
      await expect.poll(() => seen).toContain('ready');
      expect((await site.json('job status')).state).toBe('running');
      go(runId);
      expect((await once(follower, 'close'))[0]).toBe(0);
      const expected = Array.from({ length: 500 }, (_, i) => `out ${i + 1}\nérr ${i + 1}\n`).join('');
      expect(seen.slice(seen.indexOf('ready'))).toBe(`ready\n${expected}no \uFFFD newline`);
      expect((await site.tp('job logs -n 2')).stdout).toBe('out 500\nérr 500\nno \uFFFD newline');
    });

    test('that fails keeps its exit code and output, and nothing else that it wrote or started', async () => {
      const sleep = uniqueSleep();
      const script = `setsid ${sleep.command} & echo kept > "$TUNEPLANE_OUT_DIR/a"; touch b ~/c "$TMPDIR/d"; mkdir -p x/y; chmod 0 x; exit 7`;
      const run = await site.json(`submit ${site.experiment(script)} --wait`, {}, 1);
      expect(run).toMatchObject({ state: 'failed', exit_code: 7, reason: 'The command exited with code 7.' });
      expect(sleep.count()).toBe(0);
      expect(readdirSync(join(run.out_dir, '..'), { recursive: true }).sort()).toEqual([
        'logs',
        'logs/job.log',
        'out',
        'out/a',
      ]);
      await expect
        .poll(() => [join(site.home.storage, 'scratch'), site.home.runs].flatMap((dir) => readdirSync(dir)))
        .toEqual([]);
    });

    test('that is stopped gets SIGTERM in every process, and time to save', async () => {
      // The job ends as soon as it has saved, so a long grace costs nothing.
      site.configure({ ...settings, stop_grace: 60 });
      onTestFinished(() => site.configure(settings));
      const worker = `trap 'sleep 1; echo saving; echo saved > "$TUNEPLANE_OUT_DIR/checkpoint"; echo goodbye; exit' TERM; echo ready; while :; do sleep 0.1; done`;
      const runId = await begin('sh worker.sh 2>&1 | tee copy.log; echo never', '', { 'worker.sh': worker });
      expect(await site.json('job stop')).toMatchObject({
        run_id: runId,
        state: 'stopped',
        reason: 'Stopped by admin.',
      });
      expect(await site.log(runId)).toMatch(/goodbye\n$/);
      expect(readFileSync(join(outOf(runId), 'checkpoint'), 'utf8')).toBe('saved\n');
      expect((await site.json('job stop')).state).toBe('stopped');
    });

    test('that ignores SIGTERM is killed whole, daemons included, before it counts as stopped', async () => {
      const sleep = uniqueSleep();
      const runId = await begin(`trap '' TERM; (setsid ${sleep.command} &); ${sleep.command} & echo ready; wait`);
      await expect.poll(sleep.count).toBe(2);
      expect((await site.json('job stop --no-wait')).state).toBe('stopping');
      expect(await site.ended(runId)).toMatchObject({ state: 'stopped', exit_code: 137 });
      expect(sleep.count()).toBe(0);
    });

    test('can be stopped the moment that it is submitted', async () => {
      const runId = await site.start(`submit ${site.experiment(FOREVER)} --environment sums`);
      await site.api().stop(runId);
      expect((await site.ended(runId)).state).toBe('stopped');
    });

    test('is stopped at its time limit', async () => {
      const run = await site.json(`submit ${site.experiment(FOREVER)} --time-limit 2s --wait`, {}, 1);
      expect(run).toMatchObject({ state: 'stopped', reason: 'Its time limit of 2s ran out.' });
    });

    test('outlives the server, and can still be watched and stopped', async () => {
      const runId = await begin(`echo ready; ${untilGo}; node play.mjs 7111; sleep 600`, ' --environment sums', PLAY);
      const { address } = site;
      process.kill(address.pid, 'SIGKILL');
      await expect.poll(() => isAlive(address)).toBe(false);
      go(runId);
      await expect.poll(() => readFileSync(join(outOf(runId), '../logs/job.log'), 'utf8')).toContain('-> 1');
      expect((await site.json('job status')).state).toBe('running');
      expect(site.address.url).toBe(address.url);
      expect(await site.json('job stop')).toMatchObject({ state: 'stopped', episodes: { scored: 1 } });
    });

    test('that ends while the server is away is recorded whole, even if its runner is gone too', async () => {
      const runId = await begin(`echo ready; ${untilGo}; node play.mjs 7111 1; exit 3`, ' --environment sums', PLAY);
      await site.json('server stop');
      go(runId);
      await expect.poll(() => existsSync(join(site.home.runs, runId, 'exit.json'))).toBe(true);
      process.kill(runnerPid(site, runId), 'SIGKILL');
      await site.json('server start');
      const run = await site.ended(runId);
      expect(run).toMatchObject({ state: 'failed', exit_code: 3, episodes: { scored: 2, mean_reward: 0.5 } });
      expect(run.log.match(/ready|->|failed:/g)).toEqual(['ready', '->', '->', 'failed:']);
    });

    test('whose runner is killed fails, and leaves no process', async () => {
      const sleep = uniqueSleep();
      const runId = await begin(`setsid ${sleep.command} & echo ready; ${sleep.command}`, ' --environment sums');
      await expect.poll(sleep.count).toBe(2);
      process.kill(runnerPid(site, runId), 'SIGKILL');
      expect(await site.ended(runId)).toMatchObject({
        state: 'failed',
        reason: expect.stringContaining('runner was killed'),
      });
      expect(sleep.count()).toBe(0);
    });

    test('whose episode server is killed fails, and names it', async () => {
      const runId = await begin(FOREVER, ' --environment sums');
      process.kill(episodeServerPid(site, runId), 'SIGKILL');
      expect(await site.ended(runId)).toMatchObject({ state: 'failed', reason: 'The episode server died (SIGKILL).' });
    });

    test('whose trainer fails with its episode server names that, though a busy runner learns of both at once', async () => {
      const sleep = uniqueSleep();
      const runId = await begin(`echo ready; ${sleep.command}; exit 1`, ' --environment sums');
      await expect.poll(sleep.count).toBe(1);
      const [runner, episodeServer] = [runnerPid(site, runId), episodeServerPid(site, runId)];
      process.kill(runner, 'SIGSTOP');
      try {
        for (const pid of [episodeServer, ...sleep.pids()]) process.kill(pid, 'SIGKILL');
        await expect.poll(() => commandLine(episodeServer)).toBe('');
        // The trainer's exit is then waiting for the runner too. If it is not, the test only proves less.
        await setTimeout(500);
      } finally {
        process.kill(runner, 'SIGCONT');
      }
      expect(await site.ended(runId)).toMatchObject({ state: 'failed', reason: 'The episode server died (SIGKILL).' });
    });
  });
}

test("faults are counted apart, stay out of the mean, and show their cause to the environment's owner alone", async () => {
  const site = Deployment.forTest();
  await site.addUsers('bob');
  const verifier = { kind: 'plugin', entry: 'plugin/verify.mjs:verify' };
  const { ref } = await site.pushEnvironment({ verifier }, { 'plugin/verify.mjs': fixture('plugins/verify.mjs') });
  await site.json('env share sums bob');
  const abandon = "node -e \"fetch(process.env.TUNEPLANE_JOB_ENVIRONMENT_URL + '/reset', {method: 'POST'})\"";
  const run = await site.run(
    `submit ${site.experiment(`node play.mjs raise half details; ${abandon}`, PLAY)} --environment ${ref}`,
    { as: 'bob' },
  );

  expect(run.episodes).toEqual({
    scored: 2,
    faulted: 1,
    abandoned: 1,
    undecided: 0,
    unreadable: 0,
    mean_reward: -0.75,
    components: {},
  });
  expect(run.log).toContain('fault: the verifier failed');
  expect(run.log).not.toContain('7111');
  const seenBy = (user: object) => site.json(`job samples ${run.run_id}`, user);
  expect(await seenBy({})).toMatchObject([
    { status: 'faulted', reward: null, fault: { detail: expect.stringContaining('the answer is 7111') } },
    { status: 'scored', reward: 0.5, steps: [{ text: 'half' }] },
    { details: { task: { answer: 7333 } } },
    { status: 'abandoned', reward: null },
  ]);
  const bobs = await seenBy({ as: 'bob' });
  expect(bobs).toHaveLength(4);
  expect(JSON.stringify(bobs)).not.toMatch(/the answer is|"answer"/);
});
