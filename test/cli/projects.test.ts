import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { environmentFiles, type Files, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const lacksPython = await lacks('python3');
const lacksGit = await lacks('git');
const packaged = async (site: Deployment) =>
  (await site.json('validate agent')).files.map(({ path }: { path: string }) => path);
const OWN_FILES = ['experiments/agent/config.yaml', 'experiments/agent/recipe.lock.json'];

function projectWith(files: Files): Deployment {
  const site = Deployment.forTest();
  site.experiment('true', {}, 'agent');
  writeFiles(site.project, files);
  return site;
}

test.skipIf(lacksPython)('what "init", "new" and "env init" write trains and evaluates unedited', async () => {
  const site = Deployment.forTest();
  await site.json('init fresh --yes', { cwd: site.dir });
  const here = { cwd: join(site.dir, 'fresh') };
  await site.json('new my-agent --method custom/custom', here);
  await site.json('env init environments/sums', here);
  await site.json('env push environments/sums', here);
  expect(await site.json('ls', here)).toEqual([{ experiment: 'my-agent', method: 'custom/custom' }]);
  expect((await site.run('submit my-agent --environment sums --set steps=1', here)).episodes).toMatchObject({
    scored: 16 * 8 + 40,
    validation: { scored: 40 },
  });
  expect(
    (await site.run('eval . --environment sums', { cwd: join(here.cwd, 'experiments/my-agent') })).episodes.scored,
  ).toBe(200);
  for (const again of ['init .', 'new my-agent', 'env init environments/sums']) {
    expect((await site.refusal(again, here)).code).toBe('already_exists');
  }
});

describe('a job package', () => {
  const CLUTTER = {
    '.gitignore': '*.log\n/common/data/\n',
    'common/.gitignore': '!keep.log\n',
    ...Object.fromEntries(
      ['common/keep.log', 'common/run.log', 'common/data/big', 'configs/base.yaml', 'notes.txt'].map((path) => [
        path,
        '',
      ]),
    ),
    ...Object.fromEntries(
      ['experiments/other/a', 'experiments/agent/env/pyvenv.cfg', 'experiments/agent/__pycache__/a.pyc'].map((path) => [
        path,
        '',
      ]),
    ),
    'configs/environment.yaml': 'name: conda\ndependencies: [python]\n',
  };

  for (const inGit of [false, true]) {
    test.skipIf(inGit && lacksGit)(
      `is the experiment, common/ and configs/, less what is ignored, ${inGit ? 'in' : 'outside'} git`,
      async () => {
        const site = projectWith(CLUTTER);
        if (inGit) execFileSync('git', ['init', '-q'], { cwd: site.project });
        expect(await packaged(site)).toEqual([
          ...OWN_FILES,
          'common/.gitignore',
          'common/keep.log',
          'configs/base.yaml',
          'configs/environment.yaml',
        ]);
      },
    );
  }

  test('leaves out environments, and a file that one links to as its eval split', async () => {
    const site = projectWith({ 'common/test.jsonl': '{"prompt": "held out"}' });
    writeFiles(join(site.project, 'experiments/agent/tasks'), environmentFiles());
    writeFiles(join(site.project, 'common/imported'), {
      'environment.yaml': 'source: {kind: verifiers, package: quiz, eval: {}}',
      'quiz/quiz.py': 'HELD_OUT = []',
    });
    const linked = writeFiles(
      join(site.project, 'environments/linked'),
      environmentFiles({ tasks: { train: 'train.jsonl', eval: 'link.jsonl' } }),
    );
    symlinkSync('../../common/test.jsonl', join(linked, 'link.jsonl'));
    expect(await packaged(site)).toEqual(OWN_FILES);
    const { warnings } = await site.json('validate agent');
    expect(warnings).toHaveLength(3);
    expect(warnings.join()).toContain('common/imported');
  });

  test.each(['.env', 'keys/id_rsa', 'server.PEM', 'credentials.json', 'hf_token.txt'])(
    'with %s is refused, unless that is ignored',
    async (name) => {
      const site = projectWith({ [`common/${name}`]: 'x' });
      expect((await site.refusal('submit agent')).message).toContain(`common/${name}`);
      writeFiles(site.project, {
        '.gitignore': name.replace('keys/', ''),
        'common/.env.example': '',
        'common/tokenizer.json': '',
      });
      expect(await packaged(site)).toEqual([...OWN_FILES, 'common/.env.example', 'common/tokenizer.json']);
    },
  );

  test('follows a link within itself, and refuses one that points outside', async () => {
    const site = projectWith({ 'configs/base.yaml': 'a: 1', 'environments/sums/eval.jsonl': '' });
    symlinkSync('../../configs/base.yaml', join(site.project, 'experiments/agent/base.yaml'));
    expect((await site.run(['submit', 'agent', '--set', 'train=cat base.yaml'])).log).toContain('a: 1');
    mkdirSync(join(site.project, 'common'));
    symlinkSync('../environments/sums', join(site.project, 'common/tasks'));
    expect((await site.refusal('submit agent')).message).toMatch(/common\/tasks is a link that points outside/);
  });

  test('over the size cap is refused, naming its largest file', async () => {
    const site = projectWith({ 'common/model.bin': '' });
    truncateSync(join(site.project, 'common/model.bin'), 300 * 2 ** 20);
    expect(await site.refusal('submit agent')).toEqual({
      code: 'too_large',
      message: expect.stringContaining('common/model.bin (300 MiB)'),
    });
  });
});

test('a lock that has drifted is refused, with the command that mends it', async () => {
  const site = projectWith({});
  const lock = join(site.project, OWN_FILES[1] ?? '');
  writeFiles(site.project, {
    [OWN_FILES[1] ?? '']: readFileSync(lock, 'utf8').replace(/sha256:\w{8}/, 'sha256:00000000'),
  });
  for (const command of ['validate agent', 'submit agent']) {
    expect(await site.refusal(command)).toEqual({
      code: 'recipe_drift',
      message: expect.stringContaining('"tp recipe upgrade agent"'),
    });
  }
  const { digest } = await site.json('recipe upgrade agent');
  expect(await site.json('methods')).toContainEqual(expect.objectContaining({ name: 'custom/custom', digest }));
  expect((await site.run('submit agent')).state).toBe('succeeded');
});

test("--set and --model change the job's config.yaml and its hash, and not the project's", async () => {
  const original =
    '# mine\ntrain: cat config.yaml; sha256sum config.yaml; echo $NRL_CONFIG_SHA\noptimizer: {lr: 0.1}\n';
  const site = projectWith({ 'experiments/agent/config.yaml': original });
  const { log } = await site.run('submit agent --set optimizer.lr=1e-7 --model org/small');
  expect(log).toMatch(/# mine\n.*\noptimizer: \{ lr: 1.0e-7 \}\nmodel: org\/small\n(\w{64}) {2}config.yaml\n\1\n/);
  expect(readFileSync(join(site.project, 'experiments/agent/config.yaml'), 'utf8')).toBe(original);
});

test('--dry-run shows the spec, variables and files with secrets masked, and runs nothing', async () => {
  const site = projectWith({});
  site.configure({ hf_token: 'deployment-hush', extra_env: { MLFLOW_PASSWORD: 'extra-hush' } });
  await site.json('secret set WANDB_API_KEY', { input: 'stored-hush' });
  const command = 'submit agent --dry-run --profile h200:16 --secret WANDB_API_KEY --env-var MY_API_KEY=typed-hush';
  expect(await site.json(command)).toMatchObject({
    spec: { resources: { nodes: 2, gpus_per_node: 8 }, secrets: ['WANDB_API_KEY'] },
    variables: {
      TUNEPLANE_CLUSTER_NUM_NODES: '2',
      HF_TOKEN: '***',
      WANDB_API_KEY: '***',
      MY_API_KEY: '***',
      MLFLOW_PASSWORD: '***',
    },
    files: OWN_FILES.map((path) => ({ path })),
    warnings: [expect.stringContaining('tp secret set')],
  });
  expect(JSON.stringify([await site.tp(command), await site.json(command)])).not.toContain('hush');
  expect(await site.json('job ls')).toEqual([]);
});
