import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { errorFrame, serve } from '../../support/episodes/served.ts';
import { fixture, jsonl } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { uniqueSleep } from '../../support/machine/processes.ts';

const lacksPython = await lacks('python3');
const lacksBubblewrap = await lacks('bubblewrap');
const FAULTED = errorFrame('EPISODE_FAULTED');

const DIALOGUES = {
  py: `class Chat:
    turns = 0
    def respond(self, text):
        self.turns += 1
        return None if self.turns == 2 else f"You said {text}."`,
  mjs: `export class Chat {
    turns = 0;
    respond(text) { return ++this.turns === 2 ? undefined : 'You said ' + text + '.'; }
  }`,
};

/** A loopback port that was ours a moment ago, and now refuses. */
async function closedPort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

for (const language of ['py', 'mjs'] as const) {
  const tools = { tools: `plugin/tools.${language}:Tools` };
  const verifier = { verifier: { kind: 'plugin', entry: `plugin/verify.${language}:verify` } };
  const plugin = Object.fromEntries(
    ['tools', 'verify'].map((name) => [`plugin/${name}.${language}`, fixture(`plugins/${name}.${language}`)]),
  );
  const begin = async (manifest: object, files = {}) => {
    const served = await serve(manifest, { ...plugin, ...files });
    const wire = await served.connect();
    await wire.reset();
    return { ...served, wire };
  };

  describe.skipIf(language === 'py' && lacksPython)(`tools in .${language}`, () => {
    test('are the public methods, listed with their schemas before any reset', async () => {
      const wire = await (await serve(tools, plugin)).connect();
      const listed = (await wire.step({ type: 'list_tools' })).data.observation.tools;
      expect(listed.map(({ name }: { name: string }) => name).join(' ')).toBe(
        'add later submit slip fault connect explain hang die shell read',
      );
      expect(listed[0]).toEqual({
        name: 'add',
        description: 'Adds to the total.',
        input_schema: {
          type: 'object',
          properties: {
            amount: { type: 'integer', description: 'How much to add.' },
            note: { type: 'string', description: 'Why.', default: 'none' },
          },
          required: ['amount'],
          additionalProperties: false,
        },
      });
    });

    test('keep their state for one episode, apart from every other', async () => {
      const { wire, connect } = await begin(tools);
      const other = await connect();
      await other.reset();
      const add = async (on: typeof wire, amount: unknown) =>
        (await on.call('add', { amount })).data.observation.result.data;
      expect([await add(wire, 2), await add(other, 10), await add(wire, '3')]).toEqual([2, 10, 5]);
      await wire.reset();
      expect(await add(wire, 1)).toBe(1);
      await wire.send(
        '{"type":"step","data":{"type":"call_tool","tool_name":"add","arguments":{"amount":9007199254740992}}}',
      );
      expect(wire.received.at(-1)).toContain('"data":9007199254740993');
      expect((await wire.call('later')).data.observation.result.data).toEqual({ list: [1, 'two'] });
    });

    test("show the model's mistakes as observations, and the episode goes on", async () => {
      const { wire } = await begin(tools);
      const errorOf = async (name: string, args = {}) => (await wire.call(name, args)).data.observation.error;
      expect(await errorOf('slip')).toEqual({
        error_type: 'execution_error',
        message: expect.stringContaining('That will not do.'),
      });
      expect((await errorOf('explain', { port: await closedPort() })).message).toContain('No such site.');
      for (const name of ['_hidden', 'constructor', '__init__'])
        expect((await errorOf(name)).error_type).toBe('tool_not_found');
      for (const args of [{}, { amount: 'many' }, { amount: 1, extra: 1 }])
        expect((await errorOf('add', args)).error_type).toBe('invalid_args');
      expect((await wire.say('7111')).data.reward).toBe(1);
    });

    test('may end the episode, and so does reaching max_steps', async () => {
      const { wire, episodes } = await begin({ ...tools, max_steps: 2 });
      expect((await wire.call('submit', { answer: '7111' })).data).toMatchObject({ reward: 1, done: true });
      await wire.reset();
      await wire.step({ type: 'list_tools' });
      expect((await wire.call('add', { amount: 1 })).data.done).toBe(false);
      expect((await wire.call('add', { amount: 1 })).data).toMatchObject({ reward: 0, done: true });
      expect(episodes[1]).toMatchObject({ state: { total: 2 }, steps: [{ result: 1 }, { result: 2 }] });
    });

    test.each(['fault', 'connect', 'die', 'hang'])(
      'fault the episode on %s, and it can never be scored',
      async (name) => {
        const { wire, episodes } = await begin({ ...tools, timeouts: { tool: 5 } });
        expect(await wire.call(name, name === 'connect' ? { port: await closedPort() } : {})).toMatchObject(FAULTED);
        expect(await wire.say('7111')).toMatchObject(FAULTED);
        expect(episodes).toMatchObject([
          { status: 'faulted', reward: null, fault: { source: 'tool' }, steps: [{ tool_name: name }] },
        ]);
        expect(wire.received.slice(1).join()).not.toContain('7111');
        await wire.reset();
        expect((await wire.call('submit', { answer: '7111' })).data.reward).toBe(1);
      },
    );

    test.each(['hang', 'die'])('that %s fault no other episode, which keeps its state', async (name) => {
      const { wire, connect, episodes } = await begin({ ...tools, timeouts: { tool: 6 } });
      const bystander = await connect();
      await bystander.reset();
      await bystander.call('add', { amount: 1 });
      const broken = wire.call(name);
      await bystander.call('add', { amount: 1 });
      if (name === 'hang') expect(episodes).toEqual([]);
      expect(await broken).toMatchObject(FAULTED);
      expect((await bystander.call('add', { amount: 1 })).data.observation.result.data).toBe(3);
    });

    test('that miss their deadline take what they started with them', async () => {
      const sleep = uniqueSleep();
      const { wire } = await begin({ ...tools, timeouts: { tool: 5 } });
      const reply = wire.call('shell', { command: sleep.command });
      await expect.poll(sleep.count).toBe(1);
      expect(await reply).toMatchObject(FAULTED);
      await expect.poll(sleep.count).toBe(0);
    });

    test('write to a working directory and TMPDIR that no other episode sees', async () => {
      const { wire, connect } = await begin(tools);
      const shell = async (on: typeof wire, command: string) =>
        (await on.call('shell', { command })).data.observation.result.data;
      const list = 'echo $(ls) / $(ls "$TMPDIR")';
      expect(await shell(wire, `touch a "$TMPDIR/b"; ${list}`)).toBe('a b plugin / a b plugin\n');
      const other = await connect();
      for (const next of [other, wire]) {
        await next.reset();
        expect(await shell(next, list)).toBe('plugin / plugin\n');
      }
    });

    test('with respond make a dialogue', async () => {
      const { wire, episodes } = await begin(
        { tools: `plugin/chat.${language}:Chat` },
        { [`plugin/chat.${language}`]: DIALOGUES[language] },
      );
      expect((await wire.step({ type: 'list_tools' })).data.observation.tools).toEqual([]);
      expect((await wire.say('hello')).data).toMatchObject({
        observation: { text: 'You said hello.' },
        reward: null,
        done: false,
      });
      expect((await wire.say('7111')).data).toMatchObject({ reward: 1, done: true });
      expect(episodes).toMatchObject([
        { state: { turns: 2 }, steps: [{ text: 'hello', response: 'You said hello.' }, { text: '7111' }] },
      ]);
    });

    test.skipIf(lacksBubblewrap)(
      "can read their split's files, and neither the other's nor the task files",
      async () => {
        const files = { 'files/train/note': 'for training', 'files/eval/note': 'held out' };
        const { wire } = await begin({ ...tools, files: { train: 'files/train', eval: 'files/eval' } }, files);
        const read = async (path: string) => (await wire.call('read', { path })).data.observation.result?.data;
        expect(await read('$TUNEPLANE_ENVIRONMENT_FILES_DIR/note')).toBe('for training');
        expect(await read('files/train/note')).toBe('for training');
        for (const path of ['files/eval/note', 'eval.jsonl', '../eval.jsonl', '../train.jsonl'])
          expect(await read(path)).toBeUndefined();
      },
    );
  });

  describe.skipIf(language === 'py' && lacksPython)(`a verifier in .${language}`, () => {
    test('gets the task and the rollout, and may return a boolean, a number or details', async () => {
      const train = jsonl([{ id: 't', question: 'Why?', answer: 'So.', level: 3 }]);
      const { wire, episodes } = await begin({ ...tools, ...verifier }, { 'train.jsonl': train });
      await wire.call('add', { amount: 4 });
      const rewards = [];
      for (const reply of ['details', 'true', 'half']) {
        rewards.push((await wire.say(reply)).data.reward);
        await wire.reset();
      }
      expect(rewards).toEqual([-2, 1, 0.5]);
      expect(episodes[0]?.details).toMatchObject({
        task: { id: 't', prompt: 'Why?', answer: 'So.', level: 3 },
        rollout: {
          text: 'details',
          state: { total: 4 },
          steps: [{ tool_name: 'add', arguments: { amount: 4 }, result: 4 }, { text: 'details' }],
        },
      });
      expect(wire.received.join()).not.toContain('So.');
    });

    test('that cannot answer gives an error frame and a faulted episode, never a reward', async () => {
      const { wire, episodes } = await begin({ ...verifier, timeouts: { verify: 2 } });
      const ways = ['raise', 'hang', 'die', 'nan', 'infinity', 'nothing', 'string', 'list', 'no reward', 'nan reward'];
      for (const way of ways) {
        expect(await wire.say(way), way).toMatchObject(FAULTED);
        expect(wire.received.at(-1)).not.toContain('7111');
        await wire.reset();
      }
      expect(episodes).toMatchObject(
        ways.map((text) => ({ text, status: 'faulted', reward: null, fault: { source: 'verifier' } })),
      );
      expect(episodes[0]?.fault?.detail).toContain('the answer is 7111');
      expect((await wire.say('half')).data.reward).toBe(0.5);
    });

    test("that outlasts the client's patience is cut off, and its late result answers nothing", async () => {
      const { wire } = await begin(verifier);
      await wire.reset({ index: 0, reply_timeout_s: 0.3 });
      expect((await wire.say('slow')).data.message).toContain('reply_timeout_s');
      await wire.reset({ index: 0, reply_timeout_s: 100 });
      expect((await wire.say('slow')).data.reward).toBe(1);
      expect(wire.received).toHaveLength(5);
    });

    test('still scores a reply whose client hangs up', async () => {
      const { wire, episodes } = await begin(verifier);
      wire.socket.send(JSON.stringify({ type: 'step', data: { text: 'slow' } }), () => wire.socket.close());
      await expect.poll(() => episodes).toMatchObject([{ status: 'scored', reward: 1 }]);
    });

    test('that cannot load stops the server from starting, and says why', async () => {
      const file = `plugin/verify.${language}`;
      await expect(serve(verifier, { [file]: 'this is no program' })).rejects.toThrow(
        /cannot be loaded[\s\S]*(Syntax|Name)Error/,
      );
      await expect(serve(verifier, { [file]: '' })).rejects.toThrow('named verify');
    });
  });
}

test('a tool may not take the name of an OpenEnv verb', async () => {
  const loading = serve({ tools: 'plugin/t.mjs:T' }, { 'plugin/t.mjs': 'export class T { reset() {} }' });
  await expect(loading).rejects.toThrow('reserves the name "reset"');
});

test('an answer with no number in it is a fault, and a reply with none is wrong', async () => {
  const wire = await (
    await serve(
      {},
      {
        'train.jsonl': jsonl([
          { prompt: 'a', answer: 'many' },
          { prompt: 'b', answer: 1 },
        ]),
      },
    )
  ).connect();
  await wire.reset({ index: 0 });
  expect(await wire.say('many')).toMatchObject(FAULTED);
  await wire.reset({ index: 1 });
  expect((await wire.say('many')).data.reward).toBe(0);
});

test('a regular expression that backtracks for ever scores 0 as undecided, and holds up no other episode', async () => {
  const manifest = { verifier: { kind: 'plugin', entry: 'builtin:regex' } };
  const { connect, episodes } = await serve(manifest, { 'train.jsonl': jsonl([{ prompt: 'a', answer: '^(a+)+$' }]) });
  const [stuck, fine] = [await connect(), await connect()];
  await Promise.all([stuck.reset(), fine.reset()]);
  const hanging = stuck.say(`${'a'.repeat(80)}b`);
  expect((await fine.say('aaa')).data.reward).toBe(1);
  expect((await hanging).data.reward).toBe(0);
  expect(episodes.map(({ reward, undecided }) => [reward, undecided]).sort()).toEqual([
    [0, true],
    [1, undefined],
  ]);
});

describe.skipIf(lacksPython)('a Python plugin', () => {
  const verifier = { verifier: { kind: 'plugin', entry: 'plugin/plugin.py:verify' } };

  test('that connects as it is imported gets a connection for each worker', async () => {
    const grader = createServer((socket) =>
      socket.on('error', () => {}).on('data', (line) => setTimeout(() => socket.write(line), 20)),
    );
    await once(grader.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void grader.close());
    const source = `import socket
grader = socket.create_connection(("127.0.0.1", ${(grader.address() as AddressInfo).port})).makefile("rw")
def verify(task, rollout):
    print(rollout["text"], file=grader, flush=True)
    return int(grader.readline())`;
    const { connect } = await serve(verifier, { 'plugin/plugin.py': source });
    const sent = Array.from({ length: 40 }, (_, index) => index);
    const rewards = sent.map(async (number) => {
      const wire = await connect();
      await wire.reset();
      return (await wire.say(String(number))).data.reward;
    });
    expect(await Promise.all(rewards)).toEqual(sent);
  });

  test('faults on a module that is missing, and on a backend that is down behind a proxy', async () => {
    const proxy = createServer((socket) => socket.once('data', () => socket.end('HTTP/1.1 503 Down\r\n\r\n')));
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const source = `${fixture('plugins/tools.py')}\n    def lazy(self):\n        import not_installed\n`;
    const wire = await (await serve({ tools: 'plugin/t.py:Tools' }, { 'plugin/t.py': source })).connect();
    for (const [name, args] of [
      ['lazy', {}],
      ['connect', { port: (proxy.address() as AddressInfo).port }],
    ] as const) {
      await wire.reset();
      expect(await wire.call(name, args), name).toMatchObject(FAULTED);
    }
  });
});

test('a connection error that a JavaScript library wraps in its own is still a fault', async () => {
  const files = {
    'plugin/node_modules/sdk/index.js':
      "exports.get = (port) => fetch('http://127.0.0.1:' + port).catch((cause) => { throw new Error('Oops', { cause }); });",
    'plugin/t.mjs': "import { get } from 'sdk'; export class T { ask({ port }) { return get(port); } }",
  };
  const wire = await (await serve({ tools: 'plugin/t.mjs:T' }, files)).connect();
  await wire.reset();
  expect(await wire.call('ask', { port: await closedPort() })).toMatchObject(FAULTED);
});
