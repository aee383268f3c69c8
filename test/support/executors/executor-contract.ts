// What every executor must do. The scripts need only a POSIX shell and Node, which the capsule brings.
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import type { IsolationMode } from '../../../src/contract/isolation.ts';
import { isAlive } from '../../../src/isolation/process-table.ts';
import { type Deployment, FOREVER } from '../deployment/deployment.ts';
import { fixture, jsonl } from '../files.ts';
import { uniqueSleep } from '../machine/processes.ts';

/** A deployment whose default profile is on the engine, with `stop_grace: 3`. */
export interface EngineUnderTest {
  site: Deployment;
  isolation: IsolationMode;
  /** What an administrator of the engine would do, behind the server's back. */
  cancel(runId: string): Promise<unknown>;
  killRunner(runId: string): Promise<unknown>;
  /** What the engine still holds of the run. */
  leftovers(runId: string): Promise<string>;
}

export const PLAY = { 'play.mjs': fixture('jobs/play.mjs') };
export const UNTIL_GO = 'until [ -e "$TUNEPLANE_OUT_DIR/go" ]; do sleep 0.1; done';

export function executorContract({ site, isolation, cancel, killRunner, leftovers }: EngineUnderTest): void {
  const runDir = (runId: string) => join(site.home.storage, 'runs', runId);
  const go = (runId: string) => writeFileSync(join(runDir(runId), 'out', 'go'), '');
  const begin = async (script: string, flags = '', files = {}) => {
    const runId = await site.start(`submit ${site.experiment(script, files)}${flags}`);
    await site.untilLogged(runId, 'ready');
    return runId;
  };
  const expectCleared = async (runId: string) => {
    const folders = [
      join(runDir(runId), 'work'),
      ...['scratch', 'runners'].map((name) => join(site.home.storage, name, runId)),
    ];
    await expect.poll(() => [...folders, join(site.home.runs, runId)].filter(existsSync)).toEqual([]);
    await expect.poll(() => leftovers(runId)).toBe('');
  };
  beforeAll(async () => {
    await site.pushEnvironment();
    await site.json('secret set KEY', { input: 'value-of-the-key' });
  });

  test("a job succeeds, with its episodes, metrics and secret, and none of the server's environment", async () => {
    const report = `node --input-type=module -e "import { report } from 'tuneplane'; report.log({ loss: 0.5 }, 1)"`;
    const script = `node play.mjs 7111 0 && ${report} && echo "key $KEY" && env > "$TUNEPLANE_OUT_DIR/env"`;
    const run = await site.run(`submit ${site.experiment(script, PLAY)} --environment sums --secret KEY`);
    expect(run).toMatchObject({
      state: 'succeeded',
      exit_code: 0,
      reason: null,
      isolation,
      episodes: { scored: 2, mean_reward: 0.5 },
    });
    expect(run.log).toMatch(
      /^environment: admin\/sums@1.0.0 \(openenv\) served at http:\/\/[\d.]+:\d+\nenvironment: split=train\n/,
    );
    expect(run.log).toContain('key ***\n');
    expect(JSON.stringify(await site.json(`job metrics ${run.run_id}`))).toContain('loss');
    const variables = readFileSync(join(run.out_dir, 'env'), 'utf8');
    expect(variables).toContain(`TUNEPLANE_WORK_DIR=${runDir(run.run_id)}/work\n`);
    expect(variables).toContain('KEY=value-of-the-key\n');
    expect(variables).not.toMatch(/TUNEPLANE_HOME|VITEST|TRAINPLANE_NODE|SLURM_|tpr_/);
    await expectCleared(run.run_id);
  });

  test('a job that fails keeps its exit code and output, and leaves no process', async () => {
    const sleep = uniqueSleep();
    const runId = await begin(`setsid ${sleep.command} & echo ready; ${UNTIL_GO}; exit 7`);
    await expect.poll(sleep.count).toBe(1);
    go(runId);
    expect(await site.ended(runId)).toMatchObject({
      state: 'failed',
      exit_code: 7,
      reason: 'The command exited with code 7.',
    });
    expect(sleep.count()).toBe(0);
    await expectCleared(runId);
    expect(readdirSync(runDir(runId), { recursive: true }).sort()).toEqual(['logs', 'logs/job.log', 'out', 'out/go']);
  });

  test('the log is live, in order, and whole to the last byte', async () => {
    const lines = 'i=0; while [ $((i += 1)) -le 20000 ]; do echo out $i; echo érr $i >&2; done';
    const runId = await begin(`echo ready; ${UNTIL_GO}; ${lines}; printf end`);
    expect((await site.api().run(runId)).state).toBe('running');
    go(runId);
    const expected = Array.from({ length: 20_000 }, (_, i) => `out ${i + 1}\nérr ${i + 1}\n`).join('');
    expect((await site.ended(runId)).log).toBe(`ready\n${expected}end`);
  });

  test('a stop gives time to save, and then kills what ignores it', async () => {
    const sleep = uniqueSleep();
    const stubborn = `(trap '' TERM; exec setsid ${sleep.command}) &`;
    const save = `trap 'sleep 0.5; echo saved; exit 0' TERM`;
    const runId = await begin(`${stubborn} ${save}; echo ready; while :; do sleep 0.1; done`);
    await expect.poll(sleep.count).toBe(1);
    expect(await site.json(`job stop ${runId}`)).toMatchObject({ state: 'stopped', reason: 'Stopped by admin.' });
    expect(sleep.count()).toBe(0);
    expect(await site.log(runId)).toMatch(/saved\n$/);
    await expectCleared(runId);
  });

  test('a job can be stopped the moment that it is submitted', async () => {
    const runId = await site.start(`submit ${site.experiment(FOREVER)} --environment sums`);
    await site.api().stop(runId);
    expect(await site.ended(runId)).toMatchObject({ state: 'stopped', reason: 'Stopped by admin.' });
    await expectCleared(runId);
  });

  test('jobs outlive the server: one that ends meanwhile is recorded whole, and another can still be stopped', async () => {
    const [ending, lasting] = await Promise.all([
      begin(`echo ready; ${UNTIL_GO}; node play.mjs 7111; exit 3`, ' --environment sums', PLAY),
      begin(FOREVER),
    ]);
    const { address } = site;
    process.kill(address.pid, 'SIGKILL');
    await expect.poll(() => isAlive(address)).toBe(false);
    go(ending);
    const exitRecords = [join(site.home.storage, 'runners'), site.home.runs].map((dir) =>
      join(dir, ending, 'exit.json'),
    );
    await expect.poll(() => exitRecords.some(existsSync)).toBe(true);
    // The engine now knows only of a killed runner, so the exit code can come from nothing but that record.
    await killRunner(ending);
    await site.json('server start');
    const run = await site.ended(ending);
    expect(run).toMatchObject({ state: 'failed', exit_code: 3, episodes: { scored: 1 } });
    expect(run.log.match(/ready|->|failed:/g)).toEqual(['ready', '->', 'failed:']);
    expect((await site.api().run(lasting)).state).toBe('running');
    expect((await site.json(`job stop ${lasting}`)).state).toBe('stopped');
  });

  test('a job that is cancelled from outside is stopped, and says so', async () => {
    const sleep = uniqueSleep();
    const runId = await begin(`echo ready; ${sleep.command}`, ' --environment sums');
    await expect.poll(sleep.count).toBe(1);
    await cancel(runId);
    expect(await site.ended(runId)).toMatchObject({
      state: 'stopped',
      reason: expect.stringMatching(/SIGTERM|cancelled in Slurm|deleted in Kubernetes/),
    });
    expect(sleep.count()).toBe(0);
    await expectCleared(runId);
  });

  test('a job whose runner is killed fails, keeps its episodes, and leaves no process', async () => {
    const sleep = uniqueSleep();
    const runId = await begin(`node play.mjs 7111; echo ready; ${sleep.command}`, ' --environment sums', PLAY);
    await expect.poll(sleep.count).toBe(1);
    await killRunner(runId);
    expect(await site.ended(runId)).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('runner was killed'),
      episodes: { scored: 1 },
    });
    expect(sleep.count()).toBe(0);
    await expectCleared(runId);
  });

  test('with --retries, a job whose runner is killed goes on from its output', async () => {
    const runId = await begin(
      'cd "$TUNEPLANE_OUT_DIR"; [ -e saved ] || { touch saved; echo ready; sleep 600; }',
      ' --retries 1',
    );
    await killRunner(runId);
    await site.json(`job logs ${runId}`);
    const { retried_by } = await site.api().run(runId);
    expect(await site.api().run(`${retried_by}`)).toMatchObject({ state: 'succeeded', reason: null, retry_of: runId });
  });

  test('volumes, datasets, a checkpoint and the log can be read, and not written', async () => {
    await site.json(['volume', 'push', 'notes', site.folder({ file: 'volume\n' })]);
    await site.json(['dataset', 'push', 'rows', 'v1', site.folder({ file: 'dataset\n' })]);
    const earlier = await site.run(`submit ${site.experiment('echo checkpoint > "$TUNEPLANE_OUT_DIR/file"')}`);
    const folders = '"$VOLUMES_DIR/notes" "$ROWS_DATA_DIR" "$TUNEPLANE_CHECKPOINT_DIR" "$TUNEPLANE_RUN_DIR/logs"';
    const script = `for dir in ${folders}; do cat "$dir/file" 2>/dev/null; touch "$dir/new" 2>&1 | grep -o Read-only; done`;
    const run = await site.run(
      `submit ${site.experiment(script)} --volume notes --dataset rows@v1 --init-from ${earlier.run_id}`,
    );
    expect(run.log.replace(/^dataset: .*\n/, '')).toBe(
      'volume\nRead-only\ndataset\nRead-only\ncheckpoint\nRead-only\nRead-only\n',
    );
  });

  test("an evaluation starts from the user's cache and cannot add to it, and can be scored again", async () => {
    await site.run(`submit ${site.experiment('echo weights > "$TUNEPLANE_HUB_CACHE/model"')}`);
    const script =
      'cd "$TUNEPLANE_HUB_CACHE"; cat model; touch new; touch "$(readlink model)" 2>&1 | grep -o Read-only';
    const run = await site.run(`eval ${site.experiment(`node play.mjs 7888 0; ${script}`, PLAY)} --environment sums`);
    expect(run.log).toContain('weights\nRead-only\n');
    expect(readdirSync(join(site.home.storage, 'caches/admin/hub'))).toEqual(['model']);
    await expectCleared(run.run_id);
    expect((await site.run(`job rescore ${run.run_id}`)).episodes).toMatchObject({ scored: 2, mean_reward: 0.5 });
  });

  test("training finds neither the eval split, nor its own answers, nor a runner's credential", async () => {
    const mark = () => randomBytes(12).toString('hex');
    const marks = { evalPrompt: mark(), evalAnswer: mark(), trainAnswer: mark(), packaged: mark() };
    await site.pushEnvironment(
      { name: 'marked', verifier: { kind: 'plugin', entry: 'builtin:exact' } },
      {
        'train.jsonl': jsonl([{ prompt: 'Say it.', answer: marks.trainAnswer }]),
        'eval.jsonl': jsonl([{ prompt: marks.evalPrompt, answer: marks.evalAnswer }]),
      },
    );
    const spill =
      'node play.mjs 1 > seen; for dir in "$HF_HOME" "$TUNEPLANE_OUT_DIR" "$TMPDIR" "$HOME"; do cp seen "$dir"; done; cat seen';
    const evaluation = await site.start(`eval ${site.experiment(`${spill}; ${FOREVER}`, PLAY)} --environment marked`);
    await site.untilLogged(evaluation, 'ready');
    expect(await site.log(evaluation)).toContain(marks.evalPrompt);

    // Written backwards, so that the search does not find its own list.
    const wanted = Object.entries({ ...marks, credential: '"tpr_' }).map(([name, text]) => [
      name,
      [...text].reverse().join(''),
    ]);
    const files = {
      ...PLAY,
      'find.mjs': fixture('jobs/find.mjs'),
      'wanted.json': JSON.stringify(wanted),
      'packaged.txt': marks.packaged,
    };
    const script = `node play.mjs 1 > seen; node find.mjs "${site.dir}" /tmp /run`;
    const training = await site.run(`submit ${site.experiment(script, files)} --environment marked`);
    expect(training.log.match(/^found .*/gm)).toEqual(['found packaged']);
    await site.json(`job stop ${evaluation}`);
  });
}
