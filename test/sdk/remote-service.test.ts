import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import type { RemoteSettings } from '../../src/contract/openenv-play.ts';
import type { ChatModel } from '../../src/sdk/evaluation/chat-model.ts';
import { stockPlayer } from '../../src/sdk/evaluation/stock-player.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';
import { serve } from '../support/episodes/served.ts';
import { lacks } from '../support/machine/needs.ts';
import { asJob, playScripts } from '../support/openenv/client.ts';
import { COUNTER_SCRIPTS, RIDDLE_SCRIPTS, rewardsOf, type Script, solved } from '../support/openenv/scripts.ts';
import { type StockServer, stockServer } from '../support/openenv/stock-server.ts';

const PING_S = 4;
const site = Deployment.forSuite({ allowed_hosts: ['127.0.0.1'] });
let server: StockServer;

const shownBy = async (name: string, remote: object, script: string) =>
  (await asJob(`${server.url}/${name}`, remote, script)).shown;

/** Plays as `tp eval --model-url` does, and gives what `playScripts` gives. */
async function evaluateScripts(url: string, settings: Partial<RemoteSettings>, scripts: Record<string, Script>) {
  const player = await stockPlayer(url, { split: 'train', ...settings });
  const played = { rewards: {} as Record<string, unknown>, seen: {} as Record<string, unknown[]>, tools: [{}] };
  const playOne = async ([name, { turns }]: [string, Script], index: number) => {
    const model: ChatModel = async (messages, tools) => {
      const seen = messages.filter(({ role }) => role !== 'assistant').map(({ content }) => String(content));
      played.seen[name] = seen;
      played.tools = tools;
      const turn = solved(turns[seen.length - 1] ?? '', seen[0] ?? '');
      if (typeof turn === 'string') return { message: { role: 'assistant', content: turn } };
      const call = { name: turn.tool, arguments: turn.arguments ?? '' };
      const tool_calls = [{ id: 'one', type: 'function' as const, function: call }];
      return { message: { role: 'assistant', content: '', tool_calls } };
    };
    played.rewards[name] = await player.play(index, model, { max_turns: 32 }).catch((error) => {
      expect(error.code).toBe('EPISODE_FAULTED');
      return null;
    });
  };
  await Promise.all(Object.entries(scripts).map(playOne));
  return played;
}

describe.skipIf(await lacks('python3.10 or later'))('a stock OpenEnv service', () => {
  beforeAll(async () => {
    server = await stockServer(PING_S);
  });
  afterAll(() => server?.close());

  test.each([
    ['Riddle', 'last', RIDDLE_SCRIPTS],
    ['single/Riddle', 'sum', RIDDLE_SCRIPTS],
    ['Counter', 'sum', COUNTER_SCRIPTS],
  ] as const)('%s is scored by the %s, and both clients show the policy the same', async (name, reward, scripts) => {
    const url = `${server.url}/${name}`;
    const { log, ...trained } = await playScripts(url, { reward }, scripts);
    expect(trained.rewards).toEqual(rewardsOf(scripts, reward));
    expect(await evaluateScripts(url, { reward }, scripts)).toEqual(trained);
    expect(log.includes('Episodes now take turns')).toBe(name.startsWith('single'));
  });

  test('the policy sees no answer by default, and only the listed fields otherwise', async () => {
    const script = `environment = Environment()
episode = environment.start(0)
wrong, right = (episode.turn(None, turn["tool_calls"]) for turn in (guess(0), solution(episode.messages)))
show([message["content"] for message in episode.messages + wrong + right])`;
    const { shown, log } = await asJob(`${server.url}/Riddle`, { reset: { most: 1 } }, script);
    expect(shown).toEqual(['What is twice 1?', 'Higher.', '(nothing to show)']);
    expect(log).toContain('sees these fields: question, hint, epilogue. It does not see: answer, metadata.half.');
    const listed = { reset: { most: 1 }, system: 'Think.', fields: ['metadata.half', 'epilogue'] };
    expect(await shownBy('Riddle', listed, script)).toEqual(['Think.', 'half: 1', '(nothing to show)', 'It was 2.']);
    const misspelt = await shownBy('Riddle', { fields: ['questoin'] }, 'show(error_of(Environment))');
    expect(misspelt).toContain('no field "questoin"');
  });

  test("a group shares its task, and no index reaches the other split's", async () => {
    const script = `environment = pickle.loads(pickle.dumps(Environment()))
prompts = [messages[0]["content"] for messages in environment.start_many([0, 0, 1]).messages]
show([environment.num_tasks, environment.task(0)["prompt"], *prompts, error_of(lambda: environment.start(10**9))])`;
    const [count, listed, first, second, other, refusal] = await shownBy('Riddle', {}, script);
    expect([count, first, second]).toEqual([1000, listed, listed]);
    expect(other).not.toBe(first);
    expect(refusal).toContain('The index must be from 0 to 999.');
    const [heldOut, prompt] = await shownBy('Riddle', { split: 'eval', seeds: 7 }, script);
    expect([heldOut, [first, other].includes(prompt)]).toEqual([7, false]);
  });

  test("a service's own splits are used, though its default is the held-out one", async () => {
    const script = 'show([task["prompt"] for task in Environment().tasks()])';
    const prompts = (...halves: number[]) => halves.map((half) => `What is twice ${half}?`);
    expect(await shownBy('Listed', {}, script)).toEqual(prompts(1, 2, 3, 4, 5, 6));
    expect(await shownBy('Listed', { split: 'eval' }, script)).toEqual(prompts(100, 101, 102));
    const { seen } = await evaluateScripts(`${server.url}/Listed`, {}, { solved: RIDDLE_SCRIPTS.solved });
    expect(seen.solved).toEqual(prompts(1));
  });

  test('a service that lists splits and ignores them is refused, and one that ignores the seed is named', async () => {
    for (const play of [playScripts, evaluateScripts])
      await expect(play(`${server.url}/ListedInVain`, {}, {})).rejects.toThrow('nothing may be held out');
    const logOf = async (name: string) => (await asJob(`${server.url}/${name}`, {}, 'show(Environment().split)')).log;
    expect(await logOf('IgnoresSeed')).toContain('Different seeds give the same prompt');
    expect(await logOf('Riddle')).not.toContain('held out');
  });

  test('an episode that the policy leaves gets the declared reward, and max_steps ends one', async () => {
    const settings = { unfinished_reward: -3, max_steps: 2 };
    const { solved, 'solved late': late, 'never acted on': idle } = RIDDLE_SCRIPTS;
    for (const play of [playScripts, evaluateScripts]) {
      const { rewards } = await play(`${server.url}/Riddle`, settings, { solved, late, idle });
      expect(rewards).toEqual({ solved: 1, late: -3, idle: -3 });
    }
  });

  test("a tool's exception is shown if the manifest says so, and a failed listing is never an empty one", async () => {
    for (const play of [playScripts, evaluateScripts]) {
      const { rewards } = await play(`${server.url}/Counter`, { tool_errors: 'show' }, COUNTER_SCRIPTS);
      expect(rewards).toMatchObject({ "a tool's exception": 0 });
      await expect(play(`${server.url}/Unlisted`, {}, COUNTER_SCRIPTS)).rejects.toThrow('the tool server is down');
    }
  });

  test('a step that times out is a fault, and its late reply is never read', async () => {
    const hangs = { turns: [{ tool: 'act', arguments: '{"number": -8}' }, ...RIDDLE_SCRIPTS.solved.turns] } as Script;
    const played = [playScripts, evaluateScripts].map((play) =>
      play(`${server.url}/Riddle`, { step_timeout_s: 4 }, { hangs }),
    );
    for (const { rewards } of await Promise.all(played)) expect(rewards).toEqual({ hangs: null });
  });

  test('an episode outlasts a long generation, in which the server pings', async () => {
    const script = `batch = Environment().start_many([0])
time.sleep(${2.5 * PING_S})
batch.turn(list(map(solution, batch.messages)))
show(batch.rewards)`;
    expect(await shownBy('Riddle', {}, script)).toEqual([1]);
  });

  test("a lost connection faults its own episode, and a URL's credentials reach the service", async () => {
    const { hostname, port } = new URL(server.url);
    const heads: string[] = [];
    const proxy = createServer((client) => {
      const service = connect(Number(port), hostname);
      client.once('data', (head) => heads.push(String(head))).pipe(service);
      service.on('data', (chunk) => (chunk.includes('Higher.') ? client.destroy() : client.write(chunk)));
      client.on('close', () => service.destroy()).on('error', () => {});
      service.on('end', () => client.end());
    }).listen(0, hostname);
    await once(proxy, 'listening');
    onTestFinished(() => void proxy.close());
    const url = `http://ann:p%40ss@${hostname}:${(proxy.address() as AddressInfo).port}/Riddle/?key=k`;
    const { solved, 'solved late': lost } = RIDDLE_SCRIPTS;
    for (const play of [playScripts, evaluateScripts])
      expect((await play(url, {}, { solved, lost })).rewards).toEqual({ solved: 1, lost: null });
    for (const head of heads) expect(head).toMatch(/^GET \/Riddle\/\w+\?key=k .*Basic YW5uOnBAc3M=/s);
  });

  test('a batch that can neither fit nor take turns is refused at once, and leaves no session open', async () => {
    const script = `environment = Environment()
refusal = error_of(lambda: environment.start_many([0, 0, 0]))
batch = environment.start_many([0])
batch.turn(list(map(solution, batch.messages)))
show([refusal, batch.rewards])`;
    const { shown, log } = await asJob(`${server.url}/single/Unseeded`, {}, script);
    expect(shown).toEqual([expect.stringContaining('Raise max_concurrent_envs'), [1]]);
    expect(log).toContain('The service ignores the seed');
  });

  test("a service that stays full of others' sessions is given up on", async () => {
    const other = new WebSocket(`${server.url}/single/Secretive/ws`);
    onTestFinished(() => other.close());
    await once(other, 'open');
    other.send('{"type": "reset"}');
    await once(other, 'message');
    const script = 'from tuneplane._remote import seats\nseats.ROOM_WAIT_S = 1\nshow(error_of(Environment))';
    expect(await shownBy('single/Secretive', {}, script)).toContain('has been full for 1 s');
  });

  test('a trainer is stopped when many episodes of two steps in a row fault, and not for one such step', async () => {
    const script = `environment = Environment()
def step(faults):
    batch = environment.start_many(range(8))
    batch.turn([guess(-1)] * faults + list(map(solution, batch.messages[faults:])))
for faults in (8, 1, 3, 2): step(faults)
show(error_of(lambda: step(0)))`;
    const faults = { action: 'stop', rate: 0.25, window: 8, grace_s: 0 };
    expect(await shownBy('Riddle', { faults }, script)).toMatch(
      /2 of the last 8 remote episodes faulted.*scorer is down/,
    );
  });

  test('an endpoint is evaluated on it, for a metric and no report', async () => {
    const url = { train: `${server.url}/Riddle`, eval: `${server.url}/single/Listed` };
    const manifest = { name: 'riddles', version: '1.0.0', protocol: 'openenv-remote', url };
    await site.json(['env', 'push', site.folder({ 'environment.yaml': JSON.stringify(manifest) })]);
    const guesses: Record<string, number> = { 100: 200, 101: 0, 102: 204 };
    const model = await scriptedService(({ body: { messages } }) => {
      if (messages.length > 1) return { body: completion('I give up.') };
      const call = { name: 'act', arguments: { number: guesses[messages[0].content.match(/\d+/)] } };
      return { body: { choices: [{ finish_reason: 'tool_calls', message: { tool_calls: [{ function: call }] } }] } };
    });
    const command = `eval --environment riddles --model-url ${model.url} --model m --samples 2`;
    const run = await site.run(command);
    expect(run.log).toContain("the service's own rewards average 0.5833 over 6 attempts");
    expect(run.report ?? null).toBeNull();
    expect(await site.api().metrics(run.run_id, { key: 'eval/reward' })).toMatchObject([{ value: 3.5 / 6 }]);
    expect((await site.tp('job status')).stdout).toContain("The rewards are the service's own");

    guesses[101] = -1;
    const faulted = JSON.parse((await site.tp(`${command} --wait --json`)).stdout);
    expect(faulted.state).toBe('failed');
    expect(await site.log(faulted.run_id)).toContain('Of 6 attempts, 4 were scored and 2 faulted.');
    expect(await site.api().metrics(faulted.run_id, { key: 'eval/reward' })).toEqual([]);
  });
});

describe.skipIf(await lacks('python3'))('one of our own servers as a remote service', () => {
  test('is played by its own protocol, and refused if it serves the other split', async () => {
    const { url, episodes } = await serve();
    const script = 'environment = Environment()\nshow(environment.start_many(environment.attempts()).finish())';
    const { shown } = await asJob(url, { samples: 2 }, script);
    expect(shown).toEqual(Array(episodes.length).fill(0));
    expect(episodes).toHaveLength(2 * new Set(episodes.map(({ task_id }) => task_id)).size);
    const refusal = 'This job needs the eval split, and the remote service serves the train split.';
    expect((await asJob(url, { split: 'eval' }, 'show(error_of(Environment))')).shown).toContain(refusal);

    const manifest = {
      name: 'ours',
      version: '1.0.0',
      protocol: 'openenv-remote',
      url: { train: `${url}/x`, eval: url },
    };
    await site.json(['env', 'push', site.folder({ 'environment.yaml': JSON.stringify(manifest) })]);
    const run = await site.ended(await site.start('eval --environment ours --model-url http://127.0.0.1:9 --model m'));
    expect([run.state, run.log]).toEqual(['failed', expect.stringContaining(refusal)]);
  });
});
