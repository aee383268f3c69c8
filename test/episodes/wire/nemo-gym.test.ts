import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { environmentFiles, fixture, jsonl } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const site = Deployment.forSuite();
const GYM = { protocol: 'nemo-gym', harness: 'plugin/loop.py' };
const COPY = 'env; cp -r "$TUNEPLANE_JOB_ENVIRONMENT_DIR" "$TUNEPLANE_OUT_DIR/gym"';

async function filesOf(words: string) {
  const run = await site.run(words);
  const dir = join(run.out_dir, 'gym');
  const paths = readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((path) =>
    statSync(join(dir, path)).isFile(),
  );
  return { run, files: Object.fromEntries(paths.map((path) => [path, readFileSync(join(dir, path), 'utf8')])) };
}

test("a job gets a folder with its own split's prompts and the harness, and no answer", async () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: Gym would try to interpolate it
  const description = 'Costs ${nothing}, says its author';
  await site.pushEnvironment(
    { ...GYM, name: 'own-words', description },
    {
      'plugin/loop.py': '# the loop',
      'plugin/other.py': '# private notes',
      'train.jsonl': jsonl([{ id: 'a', prompt: 'A training prompt', answer: '#### 7111 hidden', hint: 'also hidden' }]),
      'eval.jsonl': jsonl([{ id: 'b', prompt: 'Something held out', answer: '#### 7222 hidden' }]),
    },
  );
  const experiment = site.experiment(COPY);
  const { run, files } = await filesOf(`submit ${experiment} --environment own-words`);
  const dir = /^TUNEPLANE_JOB_ENVIRONMENT_DIR=(.*)$/m.exec(run.log)?.[1];
  expect(run.log).toContain(`(nemo-gym) served at ${dir}\nenvironment: split=train\n`);
  expect(run.log).toContain(`STARFORGE_ENVIRONMENT_DIR=${dir}\n`);
  expect(run.log).not.toContain('_ENVIRONMENT_URL=');
  expect(files['responses_api_agents/harness/app.py']).toBe('# the loop');
  const row = JSON.parse(files['data/train.jsonl'] ?? '');
  expect(row.task_id).toBe('a');
  expect(row.responses_create_params).toEqual({ input: [{ role: 'user', content: 'A training prompt' }] });
  expect(JSON.stringify(files)).not.toMatch(/hidden|held out|private notes/);

  const { url, key } = JSON.parse(files['resources_servers/tuneplane/episodes.json'] ?? '');
  for (const text of [new URL(url).pathname, key, description, 'own-words', 'loop', 'prompt', site.dir]) {
    expect(files['gym.yaml']).not.toContain(text);
  }

  const evaluation = await filesOf(`eval ${experiment} --environment own-words`);
  expect(evaluation.files['data/eval.jsonl']).toContain('Something held out');
  expect(JSON.stringify(evaluation.files)).not.toMatch(/hidden|training prompt/);
  expect(JSON.stringify((await filesOf(`submit ${experiment} --environment own-words`)).files)).not.toContain(key);
});

test('the example is admitted as it is shipped', async () => {
  const cwd = join(INSTALL_ROOT, 'examples/gym');
  await site.json('env push environments/shop-tasks', { cwd });
  await site.json('eval rollouts --environment shop-tasks --dry-run', { cwd });
});

test('nemo-rl/grpo is refused on a profile with no NEMO_RL_DIR', async () => {
  await site.pushEnvironment({ ...GYM, name: 'for-rl' }, { 'plugin/loop.py': '' });
  await site.json('new agent --method nemo-rl/grpo');
  const refusal = await site.refusal('submit agent --profile h200:8 --environment for-rl');
  expect(refusal).toEqual({ code: 'runtime_unavailable', message: expect.stringContaining('NEMO_RL_DIR') });
  expect((await site.refusal('runtime install nemo-rl/grpo')).message).toContain('not on PyPI');
});

test('a harness may be a published plugin, of that kind alone', async () => {
  const publish = (name: string, kind: string) =>
    site.json([
      ...['plugin', 'publish'],
      site.folder({ 'plugin.yaml': JSON.stringify({ name, version: '1.0.0', kind }), 'app.py': `# ${name}` }),
    ]);
  await publish('loop', 'harness');
  await publish('helpers', 'algorithm');
  for (const name of ['loop', 'helpers', 'missing'])
    await site.pushEnvironment({ ...GYM, name, harness: `${name}@1.0.0` });
  const submit = `submit ${site.experiment(COPY)} --environment`;
  expect((await filesOf(`${submit} loop`)).files['responses_api_agents/harness/app.py']).toBe('# loop');
  expect((await site.refusal(`${submit} helpers`)).code).toBe('harness_required');
  expect((await site.refusal(`${submit} missing`)).message).toContain('tp plugin publish');
});

test.each([
  ['plugin/none.py', 'there is no plugin/none.py'],
  ['plugin/loop', 'could read plugin/loop/verify.py'],
  ['plugin/../train.jsonl', 'nor a path below plugin/'],
])('the harness %s is refused at push', async (harness, problem) => {
  const verifier = { kind: 'plugin', entry: 'plugin/loop/verify.py:verify' };
  const files = { 'plugin/loop/app.py': '', 'plugin/loop/verify.py': fixture('plugins/verify.py') };
  const folder = site.folder(environmentFiles({ ...GYM, harness, verifier }, files));
  expect((await site.refusal(['env', 'push', folder])).message).toContain(problem);
});

describe.skipIf(await lacks('python3'))('the resources server', () => {
  let answers: Record<string, { status: number; body: unknown; cookie: string | null }[]>;
  let episodes: object;

  beforeAll(async () => {
    await site.pushEnvironment(
      { ...GYM, tools: 'plugin/tools.py:Tools', verifier: { kind: 'plugin', entry: 'plugin/verify.py:verify' } },
      {
        'plugin/loop.py': '',
        'plugin/tools.py': fixture('plugins/tools.py'),
        'plugin/verify.py': fixture('plugins/verify.py'),
      },
    );
    const experiment = site.experiment('python3 client.py', { 'client.py': fixture('peers/gym_client.py') });
    const run = await site.run(`submit ${experiment} --environment sums`);
    answers = JSON.parse(readFileSync(join(run.out_dir, 'answers.json'), 'utf8'));
    episodes = run.episodes;
  });

  const half = { status: 200, body: { reward: 0.5, response: { output: [{ generation_token_ids: [4, 2] }] } } };
  const mistake = { status: 200, body: expect.stringMatching(/^Error: /), cookie: expect.any(String) };
  const fault = { status: 500, body: { detail: expect.any(String), code: 'EPISODE_FAULTED' } };

  test('scores once, however often it is asked, and returns the training tokens', () => {
    expect(answers.scored).toMatchObject([{ body: '5' }, half, half]);
    expect(episodes).toMatchObject({ scored: 3, faulted: 2, mean_reward: 0.5 });
  });

  test("takes a model's call of any route for the call of a tool that does not exist", () => {
    expect(answers.forged).toMatchObject([mistake, mistake, half]);
    expect(answers.misnamed).toMatchObject([mistake, mistake, mistake, half]);
  });

  test('answers a fault with 500, and never with a reward', () => {
    expect(answers['tool fault']).toMatchObject([{ cookie: expect.any(String) }, fault, fault]);
    expect(answers['verifier fault']).toMatchObject([fault]);
    expect(JSON.stringify([answers['tool fault'], answers['verifier fault']])).not.toMatch(/"reward"|7111/);
  });

  test('opens no episode for whoever lacks the key', () => {
    expect(answers.stranger).toMatchObject([{ status: 403 }, { status: 403 }]);
  });
});
