import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { serve } from '../support/episodes/served.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const PRELUDE = `import asyncio, json, pickle, sys
from concurrent.futures import ThreadPoolExecutor
from tuneplane._gathering import GatheringEnvironment
from tuneplane.episodes import Environment
url = sys.argv[1]
def call(name, **arguments): return {"tool_calls": [{"name": name, "arguments": arguments}]}
def show(*values): print(json.dumps(values))
def error_of(work):
    try: work()
    except Exception as error: return f"{type(error).__name__}: {error}"
`;

/** What the script showed. */
async function python(url: string, script: string) {
  const env = { ...process.env, PYTHONPATH: join(INSTALL_ROOT, 'python'), PYTHONDONTWRITEBYTECODE: '1' };
  const { stdout } = await promisify(execFile)('python3', ['-c', PRELUDE + script, url], { env });
  return JSON.parse(stdout);
}

const withTools = (manifest: object = {}) =>
  serve({ tools: 'plugin/tools.py:Tools', ...manifest }, { 'plugin/tools.py': fixture('plugins/tools.py') });

/** The same server, behind a proxy that drops each connection whose request has this text. */
async function dropping(text: string, served: { url: string }): Promise<string> {
  const url = new URL(served.url);
  const port = Number(url.port);
  const proxy = createServer((client) => {
    const server = connect(port, url.hostname);
    client.on('data', (chunk) => (chunk.includes(text) ? client.destroy() : server.write(chunk)));
    client.on('close', () => server.destroy()).on('error', () => {});
    server.pipe(client);
  }).listen(0, url.hostname);
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  url.port = String((proxy.address() as AddressInfo).port);
  return url.href;
}

describe.skipIf(await lacks('python3'))('the batch client', () => {
  test('a step that is larger than one request may be gets its rewards in order, and is recorded', async () => {
    const { url, episodes } = await serve();
    const [prompts, rewards] = await python(
      url,
      `batch = pickle.loads(pickle.dumps(Environment(url).start_many((at // 100 for at in range(300)), train_step=7)))
replies = ["\\u2014" * 12_000 + f" The answer is {7111 + at % 3 * 111}." for at in range(300)]
show(batch.messages[::100], batch.finish(replies))`,
    );
    expect(prompts.flat()).toEqual(
      [111, 222, 333].map((term) => ({ role: 'user', content: `What is ${term} + 7000?` })),
    );
    expect(rewards).toEqual(Array.from({ length: 300 }, (_, at) => Number(Math.floor(at / 100) === at % 3)));
    const labels = new Set(episodes.map(({ train_step, task_index, group }) => `${train_step} ${task_index} ${group}`));
    expect([episodes.length, [...labels].sort()]).toEqual([300, ['7 0 1', '7 1 2', '7 2 3']]);
  });

  test('a hang, a crash and a fault each cost only their own episode', async () => {
    const { url, episodes } = await withTools({ timeouts: { tool: 10 } });
    const [first, second, rewards, faults, tools] = await python(
      url,
      `batch = Environment(url).start_many([0] * 7)
message = {"role": "assistant", "content": None, "tool_calls": [
    {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"amount": 2}'}}]}
first = batch.turn([call("hang"), call("die"), call("fault"), message, call("submit", answer="7111"), None, "7111"])
second = batch.turn([call("add", amount=3)] * 7)
contents = lambda answers: [[one["content"] for one in messages] for messages in answers]
show(contents(first), contents(second), batch.finish(["7111"] * 5 + [None, "1"]),
     [one.fault is not None for one in batch.episodes], batch.episodes[3].tools[0]["name"])`,
    );
    expect(first).toEqual([[], [], [], ['2'], ['Submitted.'], [], []]);
    expect(second).toEqual([[], [], [], ['5'], [], ['3'], []]);
    expect(rewards).toEqual([null, null, null, 1, 1, 0, 1]);
    expect([faults, tools]).toEqual([[true, true, true, false, false, false, false], 'add']);
    expect(episodes.filter(({ status }) => status === 'faulted')).toHaveLength(3);
  });

  test('mistakes are named, and lose no episode', async () => {
    const { url, episodes } = await withTools({ max_workers: 2 });
    const shown = await python(
      url,
      `environment = Environment(url)
errors = [error_of(lambda: environment.start_many(indexes)) for indexes in ([0, 0, 0], [0, 3])]
with environment.start_many([0, 0]) as batch:
    errors += [error_of(lambda: batch.finish(texts)) for texts in (["7111"], "71", [7111, "7111"])]
    show(*errors, batch.rewards, batch.done, environment.start_many([]).finish([]))`,
    );
    expect(shown).toEqual([
      expect.stringMatching(/A batch of 3 episodes does not fit.*"max_workers: 3".*CAPACITY_REACHED/),
      expect.stringMatching(/Entry 1 .* index must be a whole number from 0 to 2/),
      expect.stringMatching(/^ValueError: The batch has 2 episodes, and 1 texts/),
      expect.stringMatching(/^TypeError: texts must be a list/),
      expect.stringMatching(/Entry 0 .* "text" must be a string/),
      [null, 1],
      [false, true],
      [],
    ]);
    expect(episodes.map(({ status }) => status)).toEqual(['abandoned', 'scored', 'abandoned']);
  });

  test("a refused turn keeps the other entries' answers", async () => {
    const script = `batch = Environment(url).start_many([0, 0])
try: batch.turn([{"txet": "7111"}, call("add", amount=4)])
except RuntimeError as error: show(str(error), error.answers)`;
    expect(await python((await withTools()).url, script)).toMatchObject([
      expect.stringContaining('unknown key "txet"'),
      [[], [{ content: '4' }]],
    ]);
  });

  test.each([
    ['a batch', 'batch = Environment(url).start_many([0])', 'batch.turn([call("add", amount=1)])', 'batch.episodes[0]'],
    ['gathered', 'episode = GatheringEnvironment(url).start(0)', 'episode.call_tool("add", {"amount": 1})', 'episode'],
  ])('a rollout whose call was lost on the way gets no reward: %s', async (_, start, call, episode) => {
    const served = await withTools();
    const script = `${start}\nshow(error_of(lambda: ${call}) is not None, ${episode}.finish("7111"))`;
    expect(await python(await dropping('"amount":1', served), script)).toEqual([true, null]);
    expect(served.episodes).toMatchObject([{ status: 'abandoned', reward: null }]);
  });

  test("threads each get their own rollout's results, and wait for no other's hang", async () => {
    const { url } = await withTools({ timeouts: { tool: 600 } });
    const [results, isHanging] = await python(
      url,
      `import threading
environment = GatheringEnvironment(url)
def play(at):
    episode = environment.start(at % 3)
    if at == 20: episode.call_tool("shell", {"command": "sleep 600"})
    return episode.call_tool("add", {"amount": at}), episode.finish("7111")
hanging = threading.Thread(target=play, args=[20], daemon=True)
hanging.start()
show(list(ThreadPoolExecutor(40).map(play, [at for at in range(40) if at != 20])), hanging.is_alive())`,
    );
    const others = [...Array(40).keys()].filter((at) => at !== 20);
    expect([results, isHanging]).toEqual([others.map((at) => [String(at), Number(at % 3 === 0)]), true]);
  });

  describe("for TRL's tool loop", () => {
    // As TRL 1.20 does it: every call of a round is gathered, and an exception becomes the tool's result.
    const ROUND = `from tuneplane._chat import tool_loop
tool_loop.show_in_full = lambda function, tool: function
environment = Environment(url)
loop = tool_loop.ToolLoop(lambda indexes, validation: environment.start_many(indexes, validation=validation))
played = [loop.tools_class(environment.tools[:1])() for _ in range(3)]
for one in played: one.reset(task_index=0, is_validation=False, prompt=[])
async def round():
    calls = [played[at].tool_00000(amount=amount) for at, amount in [(0, 1), (0, 2), (2, 7)]]
    return [one if isinstance(one, str) else "raised" for one in await asyncio.gather(*calls, return_exceptions=True)]
results, rewards = asyncio.run(round()), []
show(results, error_of(lambda: rewards.extend(loop.batch_of(played).finish(["7111"] * 3))), rewards)`;

    test("a rollout's calls run in order, as one turn", async () => {
      const { url, episodes } = await withTools();
      expect(await python(url, ROUND)).toEqual([['1', '3', '7'], null, [1, 1, 1]]);
      expect(episodes.map(({ steps }) => steps[0]?.turn?.calls ?? 0).sort()).toEqual([0, 0, 2]);
    });

    test('rollouts that were shown a lost connection get no reward', async () => {
      const url = await dropping('"amount":7', await withTools());
      expect(await python(url, ROUND)).toEqual([Array(3).fill('raised'), null, [null, 1, null]]);
    });

    test('a refused step stops the trainer, although TRL swallows the first error', async () => {
      const { url } = await withTools({ max_workers: 2 });
      expect(await python(url, ROUND)).toEqual([Array(3).fill('raised'), expect.stringContaining('max_workers'), []]);
    });
  });
});
