import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { CORE_VERSION } from '../../src/installation/installation.ts';
import { Deployment, H200 } from '../support/deployment/deployment.ts';
import { scriptedService } from '../support/deployment/service.ts';
import { lacks } from '../support/machine/needs.ts';

const SETTINGS = {
  profiles: {
    h200: { ...H200, overrides: ['trainer.tp=2', 'note=two words'] },
    h100: { series: 'h100', gpus_per_node: 4, emulated: true, pin_resource: 'pool_b', nemo_rl_dir: '/usr/share' },
  },
};
const SERVERS_OWN = { LEAKY: 'yes', HF_TOKEN: 'of the shell', NRL_SOMETHING: '1', TUNEPLANE_WATCHDOG: 'warn' };
const DUMP = `import { writeFileSync } from 'node:fs';
const { env } = process;
writeFileSync(env.TUNEPLANE_OUT_DIR + '/seen.json', JSON.stringify({ env, args: process.argv.slice(2) }));
if (env.TUNEPLANE_DATASET_OUT_DIR) writeFileSync(env.TUNEPLANE_DATASET_OUT_DIR + '/rows', 'x');`;

/** What any process needs, and no part of the contract. */
const BASICS =
  /^(PATH|HOME|TMPDIR|LANG|USER|LOGNAME|PWD|SHLVL|_|PYTHON\w+|VIRTUAL_ENV|CONDA_PREFIX|CUDA_DEVICE_ORDER|TRAINPLANE_TREE)$/;

function seenBy(run: RunDetail): { variables: Record<string, string>; args: string[] } {
  const { env, args } = JSON.parse(readFileSync(join(run.out_dir, 'seen.json'), 'utf8'));
  return { variables: Object.fromEntries(Object.entries<string>(env).filter(([name]) => !BASICS.test(name))), args };
}

/** The contract's table for a job with no options, written out here apart from the table in the code. */
function always(site: Deployment, run: RunDetail): Record<string, unknown> {
  const { storage } = site.home;
  const dir = join(storage, 'runs', run.run_id);
  const experiment = join(site.project, 'experiments', run.experiment);
  const caches =
    run.operation === 'eval' ? join(storage, 'scratch', run.run_id, 'cache') : join(storage, 'caches', 'admin');
  return {
    TUNEPLANE_OUT_DIR: `${dir}/out`,
    TUNEPLANE_RUN_DIR: dir,
    TUNEPLANE_STORAGE_ROOT: storage,
    TUNEPLANE_WORK_DIR: `${dir}/work`,
    TUNEPLANE_EXP_DIR: `${dir}/work/experiments/${run.experiment}`,
    TUNEPLANE_DATA_CACHE: `${storage}/datasets`,
    TUNEPLANE_HUB_CACHE: `${caches}/hub`,
    HF_HOME: `${caches}/huggingface`,
    TUNEPLANE_CLUSTER_NUM_NODES: '1',
    TUNEPLANE_CLUSTER_GPUS_PER_NODE: '0',
    TUNEPLANE_CLUSTER_REAL_GPUS: '0',
    TUNEPLANE_CLUSTER_NODE_RANK: '0',
    TUNEPLANE_CLUSTER_MASTER_ADDR: '127.0.0.1',
    TUNEPLANE_CLUSTER_MASTER_PORT: expect.stringMatching(/^\d+$/),
    TUNEPLANE_PROFILE_OVERRIDES: '[]',
    CLUSTER_PROFILE: 'cpu',
    TORCH_ELASTIC_SHUTDOWN_TIMEOUT: '5',
    CUDA_VISIBLE_DEVICES: run.isolation === 'none' ? '-1' : undefined,
    TUNEPLANE_JOB_ENABLED: '1',
    TUNEPLANE_JOB_ENDPOINT: `${site.address.url}/api/ingest`,
    TUNEPLANE_JOB_RUN_ID: run.run_id,
    TUNEPLANE_JOB_TOKEN: expect.stringMatching(/^tpj_\w{48}$/),
    TUNEPLANE_JOB_MONITOR_INTERVAL: '10',
    VOLUMES_DIR: `${storage}/scratch/${run.run_id}/volumes`,
    TUNEPLANE_RECIPE: 'custom/custom',
    TUNEPLANE_RECIPE_VERSION: '1.0.0',
    TUNEPLANE_RECIPE_DIGEST: JSON.parse(readFileSync(join(experiment, 'recipe.lock.json'), 'utf8')).recipe.digest,
    TUNEPLANE_FRAMEWORK: 'custom',
    TUNEPLANE_FRAMEWORK_VERSION: 'unpinned',
    TUNEPLANE_RUNTIME_ID: 'host',
    TUNEPLANE_CORE_VERSION: CORE_VERSION,
    NRL_RUN_ID: run.run_id,
    NRL_SUBMIT_USER: 'admin',
    RUN_USER: 'admin',
    NRL_CONFIG_SHA: createHash('sha256')
      .update(readFileSync(join(experiment, 'config.yaml')))
      .digest('hex'),
  };
}

function served(split: string, { variables }: ReturnType<typeof seenBy>) {
  return {
    TUNEPLANE_JOB_ENVIRONMENT_URL: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+\/e\/\w{48}$/),
    STARFORGE_ENVIRONMENT_URL: variables.TUNEPLANE_JOB_ENVIRONMENT_URL,
    TUNEPLANE_JOB_ENVIRONMENT_SPLIT: split,
    STARFORGE_ENVIRONMENT_SPLIT: split,
  };
}

describe("a job's environment equals the contract's table", () => {
  const site = Deployment.forSuite(SETTINGS, SERVERS_OWN);
  site.experiment('node dump.mjs', { 'dump.mjs': DUMP }, 'dump');
  let earlier: RunDetail;
  beforeAll(async () => {
    await site.pushEnvironment();
    await site.json(['dataset', 'push', 'gsm8k-zh.b', 'v2', site.folder({ rows: 'x' })]);
    await site.json('secret set WANDB_API_KEY', { input: 'wandb-value\n' });
    earlier = await site.run('submit dump --environment sums');
  });

  const overrides = '["trainer.tp=2","note=two words"]';
  const OPTIONS: Record<string, (run: RunDetail) => object> = {
    '--environment sums': (run) => served('train', seenBy(run)),
    '--profile h200:16': () => ({
      TUNEPLANE_CLUSTER_NUM_NODES: '2',
      TUNEPLANE_CLUSTER_GPUS_PER_NODE: '8',
      TUNEPLANE_PROFILE_OVERRIDES: overrides,
      NRL_PIN_RESOURCE: 'h200',
      CLUSTER_PROFILE: 'h200',
      CUDA_VISIBLE_DEVICES: '0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15',
    }),
    '--dataset gsm8k-zh.b@v2 --output-dataset made': (run) => ({
      GSM8K_ZH_B_DATA_DIR: expect.stringContaining(`${site.home.storage}/datasets/admin/gsm8k-zh.b/v2`),
      TUNEPLANE_DATASET_OUT_DIR: `${run.out_dir}/dataset`,
    }),
    '--init-from EARLIER': () => ({ TUNEPLANE_CHECKPOINT_DIR: earlier.out_dir }),
    '--secret WANDB_API_KEY --env-var MINE=a=b --env-var EMPTY=': () => ({ WANDB_API_KEY: 'wandb-value', MINE: 'a=b' }),
  };
  const flags = Object.keys(OPTIONS);
  const combinations = Array.from({ length: 2 ** flags.length }, (_, bits) =>
    flags.filter((_, index) => bits & (1 << index)),
  );

  test.each(combinations.map((chosen) => [chosen.join(' '), chosen] as const))('tp submit %s', async (_, chosen) => {
    const run = await site.run(['submit dump', ...chosen].join(' ').replace('EARLIER', earlier.run_id));
    expect(seenBy(run).variables).toEqual(
      Object.assign(always(site, run), ...chosen.map((flag) => OPTIONS[flag]?.(run))),
    );
    expect(seenBy(run).args).toEqual(run.gpus > 0 ? JSON.parse(overrides) : []);
  });

  test('tp eval --run-id and tp export', async () => {
    const follows = { TUNEPLANE_CHECKPOINT_DIR: earlier.out_dir, NRL_TRAIN_RUN_ID: earlier.run_id };
    const evaluation = await site.run(`eval dump --run-id ${earlier.run_id}`);
    expect(seenBy(evaluation).variables).toEqual({
      ...always(site, evaluation),
      ...follows,
      ...served('eval', seenBy(evaluation)),
    });
    const exported = await site.run(`export dump --run-id ${earlier.run_id}`);
    expect(seenBy(exported).variables).toEqual({ ...always(site, exported), ...follows });
  });

  test('with pools', async () => {
    const run = await site.run('submit dump --profile rollout=h100:2 --profile train=h200');
    expect(seenBy(run).variables).toEqual({
      ...always(site, run),
      TUNEPLANE_CLUSTER_NUM_NODES: '2',
      TUNEPLANE_CLUSTER_GPUS_PER_NODE: '8',
      TUNEPLANE_POOL_TOPOLOGY: JSON.stringify([
        { name: 'rollout', series: 'h100', nodes: 1, gpus_per_node: 2, pin_resource: 'pool_b', roles: ['rollout'] },
        { name: 'train', series: 'h200', nodes: 1, gpus_per_node: 8, pin_resource: 'h200', roles: ['train'] },
      ]),
      NRL_PIN_RESOURCE: 'pool_b',
      CLUSTER_PROFILE: 'h100',
      NEMO_RL_DIR: '/usr/share',
      CUDA_VISIBLE_DEVICES: '0,1,2,3,4,5,6,7,8,9',
    });
  });

  test("with the deployment's own variables, which cannot override the contract, and are checked for typos", async () => {
    const extra_env = {
      NCCL_DEBUG: 'WARN',
      THREADS: 4,
      BLANK: '',
      TUNEPLANE_JOB_ENVIRONMENT_SPLIT: 'eval',
      NRL_RUN_ID: 'x',
      TUNEPLANE_OUT_DRI: 'y',
    };
    site.configure({ ...SETTINGS, extra_env, hf_token: 'of the deployment', monitor_interval: 3 });
    const run = await site.run('submit dump --env-var THREADS=8 --env-var NRL_RUNID=z');
    expect(seenBy(run).variables).toEqual({
      ...always(site, run),
      NCCL_DEBUG: 'WARN',
      THREADS: '8',
      TUNEPLANE_OUT_DRI: 'y',
      NRL_RUNID: 'z',
      TUNEPLANE_JOB_MONITOR_INTERVAL: '3',
      HF_TOKEN: 'of the deployment',
      HUGGING_FACE_HUB_TOKEN: 'of the deployment',
    });
    expect(run.log.match(/^warning: .*/gm)).toEqual([
      expect.stringMatching(/TUNEPLANE_JOB_ENVIRONMENT_SPLIT.*ignored/),
      expect.stringMatching(/NRL_RUN_ID.*ignored/),
      expect.stringMatching(/TUNEPLANE_OUT_DRI.*Did you mean TUNEPLANE_OUT_DIR\?/),
      expect.stringMatching(/NRL_RUNID.*Did you mean NRL_RUN_ID\?/),
    ]);
  });

  test('with a judge and a sandbox', async () => {
    const fusion = await scriptedService(() => ({ body: '"pong"' }));
    site.configure({
      ...SETTINGS,
      judge: { url: fusion.url, model: 'm', api_key: 'k' },
      sandbox_fusion_url: fusion.url,
      sandbox_concurrency: 5,
    });
    const run = await site.run('submit dump');
    const { variables } = seenBy(run);
    expect(variables).toEqual({
      ...always(site, run),
      TUNEPLANE_JOB_JUDGE_ENDPOINT: `${site.address.url}/api/judge`,
      TUNEPLANE_JOB_JUDGE_TOKEN: expect.stringMatching(/^tpg_\w{48}$/),
      TUNEPLANE_JOB_SANDBOX_ENDPOINT: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
      TUNEPLANE_JOB_SANDBOX_TOKEN: expect.stringMatching(/^\w{48}$/),
      TUNEPLANE_JOB_SANDBOX_FUSION_URL: expect.stringMatching(`/${variables.TUNEPLANE_JOB_SANDBOX_TOKEN}/run_code$`),
      TUNEPLANE_JOB_SANDBOX_FUSION_CONCURRENCY: '5',
    });
    const headers = { authorization: `Bearer ${variables.TUNEPLANE_JOB_JUDGE_TOKEN}` };
    expect((await fetch(`${variables.TUNEPLANE_JOB_JUDGE_ENDPOINT}/rubric`, { method: 'POST', headers })).status).toBe(
      401,
    );
  });

  test('with ingest off and secrets by file', async () => {
    site.configure({ ...SETTINGS, ingest: false, secrets_by: 'file', hf_token: 'of the deployment' });
    const run = await site.run('submit dump --secret WANDB_API_KEY');
    expect(seenBy(run).variables).toEqual({
      ...always(site, run),
      TUNEPLANE_JOB_ENABLED: '0',
      TUNEPLANE_JOB_ENDPOINT: undefined,
      TUNEPLANE_JOB_TOKEN: undefined,
      CLUSTER_SECRETS_FILE: `${site.home.storage}/scratch/${run.run_id}/secrets.env`,
    });
  });
});

describe.skipIf(await lacks('git'))('in git, with a plugin', () => {
  test('a job gets the commit, the dirty flag and its plugins', async () => {
    const site = Deployment.forTest();
    site.experiment('node dump.mjs', { 'dump.mjs': DUMP }, 'dump');
    const git = (...args: string[]) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
        cwd: site.project,
        encoding: 'utf8',
      });
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'first'],
    ])
      git(...args);
    const NRL_GIT_COMMIT = git('rev-parse', 'HEAD').trim();

    const clean = await site.run('submit dump');
    expect(seenBy(clean).variables).toEqual({ ...always(site, clean), NRL_GIT_COMMIT, NRL_GIT_DIRTY: '0' });
    await site.json(['plugin', 'publish', site.folder({ 'plugin.yaml': 'name: extra\nversion: 1.0' })]);
    await site.json('plugin install extra --exp dump');
    const dirty = await site.run('submit dump');
    expect(seenBy(dirty).variables).toEqual({
      ...always(site, dirty),
      NRL_GIT_COMMIT,
      NRL_GIT_DIRTY: '1',
      TUNEPLANE_RECIPE_PLUGINS: 'admin/extra@1.0',
    });
  });
});
