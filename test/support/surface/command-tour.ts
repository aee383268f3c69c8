// Runs every command with --json against a real server, in an order that leaves as few fields empty as it can.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Deployment, FOREVER } from '../deployment/deployment.ts';
import { completion, scriptedService } from '../deployment/service.ts';
import { environmentFiles, fixture, jsonl, writeFiles } from '../files.ts';
import { CommandReplies } from './command-replies.ts';
import { touredEnvironment } from './environment.ts';
import { serveFolder } from './serve-folder.ts';
import type { Entry } from './surface.ts';

const VERDICT = JSON.stringify({ criteria: [{ name: 'clear', reason: 'It is plain.', score: 3 }] });
const INPUTS = '--environment sums --dataset dialogues --volume notes --secret KEY --env-var RIGHT=0';

const PROJECT_FILES = {
  'clarity.yaml':
    'name: clarity\nversion: 1.0.0\ncriteria: [{name: clear, description: It is plain., scale: [0, 4]}]\n',
  'data/rows.jsonl': jsonl([{ text: 'Hello.' }]),
  'leaky/rows.jsonl': jsonl([{ prompt: 'What is 888 + 7000?', answer: 7888 }, { prompt: 'Say hello.' }]),
  'losses/plugin.yaml': 'name: losses\nversion: 1.0.0\n',
  'losses/losses.py': 'SCALE = 2\n',
  'optimisers/plugin.yaml': 'name: optimisers\nversion: 1.0.0\n',
};

export async function commandJsonEntries(): Promise<Entry[]> {
  const model = await scriptedService(() => ({ body: completion(VERDICT) }));
  const site = Deployment.forTest({
    judge: { url: `${model.url}/v1`, model: 'scripted' },
    fault_action: 'warn',
    fault_window: 4,
  });
  writeFiles(site.project, PROJECT_FILES);
  writeFiles(join(site.project, 'sums'), touredEnvironment());
  const tp = new CommandReplies(site);

  const inTurn = async () => {
    await tourProject(tp, site);
    await tourAccounts(tp, site);
    await tourRegistry(tp, site);
    const runs = await tourEndedRuns(tp, site, model.url);
    await tourLiveRuns(tp, site, runs);
    await tourServer(tp, site);
  };
  // The demo takes longest, and needs nothing from the rest.
  await Promise.all([tp.see('demo', '', { site: Deployment.forTest() }), inTurn()]);
  return tp.entries();
}

async function tourProject(tp: CommandReplies, site: Deployment): Promise<void> {
  await tp.see('init', 'another');
  await tp.see('new', 'agent');
  site.experiment({ train: 'node job.mjs', eval: 'node job.mjs', export: 'true', model: 'tiny' }, {}, 'agent');
  writeFiles(join(site.project, 'experiments'), {
    'agent/job.mjs': fixture('surface/job.mjs'),
    // The first is left out of every job with a warning, and the second is an experiment with no method.
    'agent/tasks/environment.yaml': 'tasks: {}',
    'bare/config.yaml': '',
  });
  await tp.see('ls');
  await tp.see('methods');
  await tp.see('methods trl/grpo');
  await tp.see('recipe upgrade', 'agent');
  await tp.see('completion', 'bash');
  await tp.see('env init', 'fresh');
  await tp.see('env check', 'fresh');
  await tp.see('env import', 'reasoning-gym leg_counting imported');
  const served = await serveFolder(site, 'fresh');
  tp.keep('env serve', served.reply);
  await served.stop();
  await tp.see('(a refusal)', '', { words: 'validate missing', code: 2 });
}

async function tourAccounts(tp: CommandReplies, site: Deployment): Promise<void> {
  await tp.see('server start');
  await tp.see('admin user-add', 'alice');
  await tp.see('admin set-quota', 'alice --gpus 8 --jobs 4 --daily-gpu-hours 10');
  await tp.see('admin set-role', 'alice viewer');
  await tp.see('admin disable', 'alice');
  await tp.see('admin enable', 'alice');
  const { token } = await site.api().issueToken({ user: 'alice' });
  await tp.see('admin group-add', 'team admin alice');
  await tp.see('admin group-remove', 'team alice');
  await tp.see('admin groups');
  await tp.see('admin users');
  await tp.see('admin usage', '--since 30d');
  await tp.see('login', `--token ${token}`);
  await tp.see('status');
  await tp.see('logout');
  await tp.see('status');
  await tp.see('profiles');
  await tp.see('console');
  const { id } = await tp.see('token create', '--label laptop');
  await tp.see('token create', '--expires 30d');
  await tp.see('token ls');
  const linking = { site: Deployment.forTest({ oidc: { issuer: 'https://login.invalid', client_id: 'tp' } }) };
  await tp.see('admin identity link', 'admin 248289761001', linking);
  await tp.see('admin identity ls', '', linking);
  await tp.see('admin identity unlink', 'admin', linking);
  const receiver = await scriptedService(() => ({ body: 'ok' }));
  linking.site.configure({ allowed_hosts: [receiver.host] });
  const webhook = await tp.see('webhook add', receiver.url, linking);
  await tp.see('webhook ls', '', linking);
  await tp.see('webhook test', webhook.id, linking);
  await tp.see('webhook ls', '', linking);
  receiver.close();
  await tp.see('webhook test', webhook.id, { ...linking, code: 1 });
  await tp.see('webhook ls', '', linking);
  await tp.see('webhook rm', webhook.id, linking);
  await tp.see('token revoke', id);
  await tp.see('secret set', 'SPARE open-sesame');
  await tp.see('secret ls');
  await tp.see('secret rm', 'SPARE');
  await site.api().setSecret('KEY', 'open-sesame');

  const [{ method, runtime_id }] = await tp.see('runtime ls');
  // With its folder in place, the command answers without downloading anything.
  mkdirSync(join(site.home.runtimes, runtime_id), { recursive: true });
  await tp.see('runtime install', method);
}

async function tourRegistry(tp: CommandReplies, site: Deployment): Promise<void> {
  await tp.see('env push', 'sums');
  await tp.see('env show', 'sums');
  await tp.see('env check', 'sums --save');
  // A reference that is no number gets a warning.
  const odd = environmentFiles({ name: 'odd' }, { 'train.jsonl': jsonl([{ prompt: 'How many?', answer: 'Lots' }]) });
  await tp.see('env push', '', { words: ['env', 'push', site.folder(odd)] });
  await tp.see('dataset push', 'dialogues v1 data');
  await tp.see('rubric push', 'clarity.yaml');
  await tp.see('plugin publish', 'losses');
  await tp.see('volume push', 'notes data');
  await tp.see('volume share', 'notes alice');
  await tp.see('volume ls');
  for (const [kind, name] of Object.entries({
    env: 'sums',
    dataset: 'dialogues',
    rubric: 'clarity',
    plugin: 'losses',
  })) {
    await tp.see(`${kind} share`, `${name} alice${kind === 'env' ? ' --grant train+eval' : ''}`);
    await Promise.all([tp.see(`${kind} ls`), tp.see(`${kind} show`, name)]);
  }
  await tp.see('env filter', 'sums leaky/rows.jsonl -o clean.jsonl');
  await tp.see('rubric try', 'clarity --prompt Greet. --reply Hello.');
  await site.json('plugin publish optimisers');
  await tp.see('plugin install', 'losses --exp agent');
  await tp.see('plugin install', 'optimisers --exp agent');
  await tp.see('plugin remove', 'optimisers --exp agent');
  await tp.see('validate', 'agent');
  await tp.see('env rm', 'odd --yes');
  await tp.see('plugin rm', 'optimisers --yes');
  await tp.see('dataset rm', 'dialogues --dry-run');
  await tp.see('rubric rm', 'clarity --dry-run');
  await site.json('volume push spare data');
  await tp.see('volume empty', 'spare --yes');
  await tp.see('volume rm', 'spare --yes');
  await Promise.all([tp.see('storage'), tp.see('admin storage')]);
}

async function tourEndedRuns(tp: CommandReplies, site: Deployment, modelUrl: string) {
  const submission = `agent ${INPUTS} --profile h200:2 --time-limit 1h --output-dataset made --then eval`;
  await tp.see('submit --dry-run', submission);
  const { run_id: training, steps } = await tp.see('submit --wait', submission);
  const evaluation: string = steps[0].run_id;
  await tp.see('eval --dry-run', `--environment sums --model-url ${modelUrl}/v1 --model scripted`);
  await tp.see('dataset from-run', `${training} played v1 --format sft`);
  await tp.see('export --dry-run', `agent --run-id ${training}`);
  await tp.see('export --wait', `agent --run-id ${training}`);

  // This one fails, and has seen a held-out task.
  await site.json('dataset push leaky v1 leaky');
  const stubborn = site.experiment('cd "$TUNEPLANE_OUT_DIR"; [ -e tried ] || { touch tried; exit 3; }');
  const { run_id: failed } = await site.json(`submit ${stubborn} --dataset leaky --wait`, {}, 1);
  const other = await tp.see('eval --wait', `agent --environment sums --run-id ${failed} --env-var RIGHT=1`);
  // The leaked task is not compared, so it takes both orders to see a task gained and a task lost.
  await tp.see('compare', `${evaluation} ${other.run_id}`);
  await tp.see('compare', `${other.run_id} ${evaluation}`);
  await tp.see('job resume --wait', failed);
  const byRubric = touredEnvironment({ version: '2.0.0', verifier: { kind: 'rubric', rubric: 'clarity' } });
  await site.json(['env', 'push', site.folder(byRubric)]);
  const { run_id: rescored } = await tp.see('job rescore --wait', evaluation);

  for (const run of [training, other.run_id, rescored, failed]) await tp.see('job status', run);
  for (const run of [training, evaluation]) await tp.see('job samples', run);
  await tp.see('job samples --reported', training);
  await tp.see('job samples --output', `episodes.jsonl ${training}`);
  await tp.see('job metrics', training);
  await tp.see('job metrics --output', `metrics.csv ${training}`);
  await tp.see('job rewards', training);
  await tp.see('job metrics --rewards', training);
  await tp.see('job tasks', training);
  await tp.see('job tasks --ids', training);
  await tp.see('job tasks --output', `tasks.json ${training}`);
  await tp.see('job logs', training);
  await tp.see('job download', training);
  await tp.see('job share', `${training} alice`);
  await tp.see('job ls');
  await tp.see('job delete', rescored);

  await tp.see('sweep --dry-run', 'agent --environment sums --set-grid model=small --tasks tasks.json');
  const { sweep_id } = await tp.see('sweep --wait', `${site.experiment('true')} --set-grid seed=1`);
  await tp.see('job ls --sweep', sweep_id);
  await tp.see('job clean', `--sweep ${sweep_id} --dry-run`);
  return { training, evaluation, modelUrl };
}

/** A run that may start would be caught in a different state each time, so one job holds the others in the queue. */
async function tourLiveRuns(
  tp: CommandReplies,
  site: Deployment,
  runs: Record<'training' | 'evaluation' | 'modelUrl', string>,
) {
  await site.json('admin set-quota admin --jobs 1');
  const holder = await site.start(`submit ${site.experiment(FOREVER)}`);
  await site.untilLogged(holder, 'ready');
  await tp.see('job status', holder);
  const first = await tp.see('submit', 'agent --environment sums');
  await tp.see('job stop', first.run_id);
  const queued = [
    await tp.see('job resume', first.run_id),
    await tp.see('eval', 'agent --environment sums'),
    await tp.see('export', `agent --run-id ${runs.training}`),
    await tp.see('job rescore', runs.evaluation),
    await tp.see('rollout', `--environment sums --model-url ${runs.modelUrl} --model queued`),
  ];
  const sweep = await tp.see('sweep', 'agent --environment sums --set-grid model=small --tasks tasks.json');
  await tp.see('job tasks --selected', sweep.run_ids[0]);
  await tp.see('job stop-sweep', sweep.sweep_id);
  for (const { run_id } of queued) await site.api().stop(run_id);
  await tp.see('admin maintenance drain', '--reason upgrade');
  await tp.see('admin maintenance status');
  await tp.see('job cancel-all');
  await tp.see('admin maintenance resume');
  await tp.see('job stop', holder);
}

async function tourServer(tp: CommandReplies, site: Deployment): Promise<void> {
  await tp.see('admin transfer', 'admin team --dry-run');
  await tp.see('admin audit');
  // It exits with 1 on a machine that lacks something, and has the same shape then.
  tp.keep('doctor', JSON.parse((await site.tp('doctor --json')).stdout));
  await tp.see('doctor --profile', 'cpu');
  // A check whose job is refused has no run.
  await tp.see('doctor --profile', 'cpu --method verl/grpo', { code: 1 });
  await tp.see('server status');
  const { file } = await tp.see('server backup');
  await tp.see('server stop');
  await tp.see('server status');
  // Only SQLite can be compacted.
  const restored = Deployment.forTest({}, { TUNEPLANE_DATABASE_URL: undefined });
  await tp.see('server restore', '', { site: restored, words: ['server', 'restore', file] });
  await tp.see('server compact', '', { site: restored });
}
