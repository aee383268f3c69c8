import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';
import { fixture, jsonl, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

const PRELUDE = `
import json, sys, tuneplane, warnings
from tuneplane.client import *
client = tuneplane.Client()
def show(*values): print(json.dumps(values), flush=True)
def error_of(call):
    try: call()
    except TrainplaneError as error: return [type(error).__name__, error.code, error.message]
`;

describe.skipIf(await lacks('python3'))('tuneplane.Client', () => {
  const site = Deployment.forSuite();
  let environment: string;

  /** As in a notebook, PATH has neither tp, nor Node, nor this Python. It gives what the code passes to `show`. */
  function start(code: string, env: NodeJS.ProcessEnv = {}) {
    const variables = { PATH: '/nowhere', TUNEPLANE_HOME: site.home.home, PYTHONPATH: join(INSTALL_ROOT, 'python') };
    const child = spawn(join(environment, 'bin', 'python'), ['-B', '-c', PRELUDE + code], {
      cwd: site.project,
      env: { ...variables, TUNEPLANE_DATABASE_URL: site.env.TUNEPLANE_DATABASE_URL, ...env },
    });
    onTestFinished(() => void child.kill());
    const said = { stderr: '' };
    child.stderr.on('data', (chunk) => (said.stderr += chunk));
    const shown = Promise.all([text(child.stdout), once(child, 'close')]).then(([stdout, [exitCode]]) => {
      expect(exitCode, said.stderr).toBe(0);
      return [...JSON.parse(stdout.trim().split('\n').at(-1) ?? ''), stdout];
    });
    return { said, shown };
  }
  const python = (code: string, env?: NodeJS.ProcessEnv) => start(code, env).shown;

  beforeAll(async () => {
    environment = (await virtualEnvironment('pandas==2.3.3')).VIRTUAL_ENV;
    await site.pushEnvironment();
    await site.addUsers('alice');
  });

  test('submits with its own Python, waits for the steps, and gives reports and a comparison', async () => {
    const play =
      'python3 -c "import pandas, sys; print(sys.prefix)"; cat config.yaml; echo $NOTE; node play.mjs $REPLY';
    site.experiment(
      { train: play, eval: 'node play.mjs $REPLY', rate: 1 },
      { 'play.mjs': fixture('jobs/play.mjs') },
      'agent',
    );
    const [states, log, warned, reports, comparison, runs, stdout] = await python(`
import pandas
with warnings.catch_warnings(record=True) as caught:
    options = {"set": {"rate": 1e-7, "sizes": [1, 2]}, "env_var": {"REPLY": "7888 0", "NOTE": "--a b"}, "time_limit": 600}
    first = client.submit("agent", environment="sums", then="eval", **options)
second = client.evaluate("agent", environment="sums", env_var={"REPLY": "0 0"})
ended = client.wait_all([first, second], log=True)
comparison = client.compare(first, second)
runs = pandas.DataFrame(client.runs(experiment="agent"))
show(
    [ended[0]["state"], [step["operation"] for step in ended[0]["steps"]], client.report(first)["score"]],
    client.logs(first),
    [[one.category.__name__, one.filename, str(one.message)] for one in caught],
    pandas.DataFrame(client.reports(runs)).sort_values("score").to_dict("list") | {"step": None},
    [comparison["difference"], pandas.DataFrame(comparison["lost"])[["split", "task_index"]].values.tolist()],
    [runs["episodes.scored"].tolist(), set(runs.environment).pop(), runs.map(pandas.api.types.is_scalar).all(axis=None).item()],
)`);
    expect(states).toEqual(['succeeded', ['eval'], 0.5]);
    for (const part of [`${environment}\n`, '1.0e-7', '--a b\n']) expect(log).toContain(part);
    expect(stdout).toContain(log);
    expect(warned).toEqual([['TrainplaneWarning', '<string>', expect.stringContaining('--set adds "sizes"')]]);
    expect(reports).toMatchObject({ score: [0, 0.5], tasks: [2, 2], held_out: ['clean', 'clean'] });
    expect(reports['interval.low'][0]).toBe(0);
    expect(comparison).toEqual([-0.5, [['eval', 0]]]);
    expect(runs).toEqual([[2, 2, 2], 'admin/sums@1.0.0', true]);
  });

  test('reads every row of a large run into pandas', async () => {
    const experiment = site.experiment('python3 job.py', { 'job.py': fixture('jobs/many-rows.py') });
    const [metrics, episodes, filtered, rewards, tail] = await python(`
import pandas
run = client.wait(client.submit("${experiment}", environment="sums"))
metrics = pandas.DataFrame(client.metrics(run)).query("key in ['loss', 'lr']")
loss = pandas.DataFrame(client.metrics([run], key="loss")).set_index("step").value
episodes = pandas.DataFrame(client.episodes(run))
summaries = pandas.DataFrame(client.episodes(run, detail="summary"))
[full] = client.episodes(run, detail="full", validation=True, limit=1)
rewards = pandas.DataFrame(client.rewards(run))
show(
    [len(metrics), str(metrics.value.dtype), str(loss[7]), str(loss[8]), loss[5000]],
    [episodes.seq.tolist() == list(range(1, 2106)), episodes.reward.sum(), episodes.text.str.len().tail(3).tolist(),
     episodes.prompt[0], episodes.map(pandas.api.types.is_scalar).all(axis=None).item()],
    [[int(one.cut_off.sum()), len(one[~one.validation])] for one in (episodes, summaries)] + [full["steps"][0]["type"]],
    [rewards[~rewards.validation]["mean"].tolist() == [0, 1] * 1050, rewards[rewards.validation]["mean"].tolist()],
    client.logs(run, tail=1),
)`);
    expect(metrics).toEqual([10_002, 'float64', 'nan', '-inf', 2500]);
    expect(episodes).toEqual([true, 1054, Array(3).fill(2_500_005), 'What is 111 + 7000?', true]);
    expect(filtered).toEqual([[1, 2103], [1, 2103], 'text']);
    expect(rewards).toEqual([true, [0.5]]);
    expect(tail).toBe('all played\n');
  });

  test('task rows feed a sweep, whose best checkpoint is evaluated', async () => {
    for (const words of ['new learner', 'env init environments/starter', 'env push environments/starter'])
      await site.json(words);
    const [count, rates, step, refused, fromEpisodes] = await python(`
import pandas
short = {"environment": "starter", "set": {"steps": 5}}
run = client.wait(client.submit("learner", **short))
mixed = pandas.DataFrame(client.tasks(run, mixed=True))
sweep = client.sweep("learner", {"learning_rate": ["1e-5", 0.1]}, tasks=mixed, **short)
client.wait_all(sweep)
runs = client.runs(sweep=sweep, differences=True)
evaluation = client.wait(client.evaluate("learner", run_id=runs[0], step="best"))
show(
    int((mixed["min"] < mixed["max"]).sum()) - len(mixed),
    [sorted(row[f"{part}.learning_rate"] for row in runs) for part in ("sweep.settings", "differs")],
    client.report(evaluation)["step"],
    error_of(lambda: client.submit("learner", environment="starter", tasks=client.tasks(evaluation))),
    error_of(lambda: client.submit("learner", environment="starter", tasks=client.episodes(evaluation, detail="summary"))),
)`);
    expect([count, rates, step]).toEqual([0, Array(2).fill([1e-5, 0.1]), 5]);
    expect(refused).toEqual(['Refused', 'invalid_input', expect.stringContaining('held-out')]);
    expect(fromEpisodes).toEqual(refused);
  });

  test('a grid reads its values as "set" does, and a sweep can be stopped', async () => {
    const experiment = site.experiment({ train: 'sleep 600', value: 0 });
    const [configs, alone, settings, stopped, columns] = await python(`
values = ["01-ai/Yi-6B", "1e-5", "a, b", '"1"', "[1, 2]", [float("-inf")]]
sweep = client.sweep("${experiment}", {"value": values, "model": ["01-ai/Yi-6B"], "train": ["sleep 600 # a, b"]})
stopped = client.stop(sweep)["stopped"]
rows = client.runs(sweep=sweep)
show(
    [client.run(run)["spec"]["config"] for run in sweep["run_ids"]],
    client.preview("${experiment}", set={"value": float("inf")}, env_var={"A": None, "B": 1})["spec"],
    {row["run_id"]: row["sweep.settings.value"] for row in rows}[sweep["run_ids"][3]],
    sorted(stopped) == sorted(sweep["run_ids"]),
    [key for key in rows[0] if key.startswith("validation")],
)`);
    const values = ['01-ai/Yi-6B', 1e-5, 'a, b', '1', [1, 2], [-Infinity]];
    expect(configs.map((config: string) => parse(config))).toEqual(
      values.map((value) => ({ value, model: '01-ai/Yi-6B', train: 'sleep 600 # a, b' })),
    );
    expect([parse(alone.config).value, alone.env]).toEqual([Infinity, { B: '1' }]);
    expect([settings, stopped]).toEqual(['1', true]);
    expect(columns).toEqual(['validation.step', 'validation.metric', 'validation.value']);
  });

  test("plays an endpoint's rollouts, breaks a report down, and exports", async () => {
    const tasks = (...terms: number[]) =>
      jsonl(
        terms.map((term) => ({ prompt: `What is ${term} + 0?`, answer: `${term}`, level: term % 2 ? 'odd' : 'even' })),
      );
    await site.pushEnvironment(
      { name: 'levels', tasks: { train: 'train.jsonl', eval: 'eval.jsonl', group_by: 'level' } },
      { 'train.jsonl': tasks(11, 12), 'eval.jsonl': tasks(21, 22) },
    );
    const model = await scriptedService(({ raw }) => ({ body: completion(/\d1(?= \+)/.exec(raw)?.[0] ?? '0') }));
    const experiment = site.experiment({ train: 'true', export: 'echo "step $TUNEPLANE_CHECKPOINT_STEP"' });
    const [taskRows, episodes, rewards, groups, log] = await python(`
endpoint = {"environment": "levels", "model_url": "${model.url}", "model": "teacher"}
rollout, evaluation, trained = client.wait_all([client.rollout(samples=2.0, **endpoint), client.evaluate(**endpoint), client.submit("${experiment}")])
exported = client.wait(client.export("${experiment}", run_id=trained, step=5.0))
show(client.tasks(rollout), client.episodes(rollout, detail="summary"), client.rewards(rollout), client.breakdown(evaluation), client.logs(exported))`);
    const origin = { environment: 'admin/levels@1.0.0', split: 'train' };
    expect(taskRows).toMatchObject([1, 0].map((mean) => ({ ...origin, mean, attempts: 2, full_reward: 1 })));
    expect(episodes).toMatchObject(Array(4).fill(origin));
    expect(rewards).toContainEqual(
      expect.objectContaining({ kind: 'reward', step: null, seq: 4, mean: 0.5, scored: 4 }),
    );
    expect(rewards).toContainEqual(expect.objectContaining({ kind: 'group', name: 'odd', mean: 1, scored: 2 }));
    expect(groups).toMatchObject([
      { kind: 'group', name: 'even', mean: 0, tasks: 1 },
      { kind: 'group', name: 'odd', mean: 1, tasks: 1 },
    ]);
    expect(log).toContain('step 5\n');
  });

  test("refusals keep tp's and the server's code and message", async () => {
    const leaky = site.experiment('true', { '.env': 'KEY=1' });
    const plain = site.experiment('true');
    const [credential, unknown, missing, stranger] = await python(`show(
    error_of(lambda: client.submit("${leaky}")),
    error_of(lambda: client.submit("${plain}", profile="h200:64")),
    error_of(lambda: client.run("run-none/..")),
    error_of(lambda: tuneplane.Client(token="wrong").runs()),
)`);
    const asTp = async (words: string) => ['Refused', ...Object.values(await site.refusal(words))];
    expect([credential, unknown]).toEqual([
      await asTp(`submit ${leaky}`),
      await asTp(`submit ${plain} --profile h200:64`),
    ]);
    expect(missing).toEqual(['NotFound', 'not_found', expect.stringContaining('no run "run-none/.."')]);
    expect(stranger).toEqual(['AccessDenied', 'unauthenticated', expect.stringContaining('not valid here')]);
  });

  test('a timeout leaves the run going, and a run that was stopped raises', async () => {
    const [timeout, stopped, state] = await python(`
run = client.submit("${site.experiment('sleep 600')}")
timeout = error_of(lambda: client.wait(run, timeout=0.2))
client.stop(run)
show(timeout, error_of(lambda: client.wait(run)), client.wait(run, check=False, timeout=0)["state"])`);
    expect(timeout).toEqual(['WaitTimeout', 'timeout', expect.stringContaining('goes on')]);
    expect([stopped, state]).toEqual([
      ['RunFailed', 'run_stopped', expect.stringContaining('Stopped by admin')],
      'stopped',
    ]);
  });

  test('waits through a restart of the server, and starts one that is not running', async () => {
    const experiment = site.experiment('until [ -e "$TUNEPLANE_OUT_DIR/go" ]; do sleep 0.1; done');
    const { run_id, out_dir } = await site.json(`submit ${experiment}`);
    await expect.poll(async () => (await site.api().run(run_id)).state).toBe('running');
    const { said, shown } = start(`
import time
sleep = time.sleep
time.sleep = lambda seconds: (print("polled", file=sys.stderr, flush=True), sleep(seconds))
show(client.wait("${run_id}")["state"])`);
    await expect.poll(() => said.stderr).toContain('polled');
    await site.json('server stop');
    await expect.poll(() => said.stderr).toContain('Waiting for it');
    writeFileSync(join(out_dir, 'go'), '');
    expect((await python('show(len(client.runs(limit=1)))'))[0]).toBe(1);
    expect((await shown)[0]).toBe('succeeded');
  });

  test("uses a saved login to another home's server, and says how to find tp", async () => {
    const elsewhere = { TUNEPLANE_HOME: site.folder({}) };
    await site.json(`login --server ${site.address.url} --token ${site.tokens.alice}`, { env: elsewhere });
    const submit = `client.submit("${site.experiment('true')}")`;
    const [user, users] = await python(`show(${submit}["user"], [run["user"] for run in client.runs()])`, elsewhere);
    expect([user, users]).toEqual(['alice', ['alice']]);

    writeFiles(elsewhere.TUNEPLANE_HOME, { 'tp.json': '{"command": ["/gone/node", "/gone/tp"]}' });
    const [lost, count] = await python(`show(error_of(lambda: ${submit}), len(client.runs()))`, elsewhere);
    expect([lost, count]).toEqual([['ProgramNotFound', 'tp_not_found', expect.stringContaining('tp status')], 1]);
    rmSync(join(elsewhere.TUNEPLANE_HOME, 'tp.json'));
    const onPath = { ...elsewhere, PATH: `${join(INSTALL_ROOT, 'bin')}:${process.env.PATH}` };
    expect((await python(`show(${submit}["user"])`, onPath))[0]).toBe('alice');
  });
});
