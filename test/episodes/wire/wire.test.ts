import { once } from 'node:events';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { errorFrame, serve, Wire } from '../../support/episodes/served.ts';
import { fixture, jsonl } from '../../support/files.ts';

const withTools = () =>
  serve({ tools: 'plugin/tools.mjs:Tools' }, { 'plugin/tools.mjs': fixture('plugins/tools.mjs') });
const rpc = (method: string, params?: object) => ({ jsonrpc: '2.0', id: 7, method, params });

describe('/ws', () => {
  test('gives a task by index, scores the final reply and records the episode', async () => {
    const { connect, episodes } = await serve();
    const wire = await connect();
    const { data } = await wire.reset({ index: 1, any_column: 'is tolerated' });
    const prompt = 'What is 222 + 7000?';
    expect(data).toMatchObject({
      observation: { prompt, messages: [{ role: 'user', content: prompt }] },
      reward: null,
      done: false,
    });
    expect(Object.keys(data.observation).sort()).toEqual(['messages', 'metadata', 'prompt', 'task_id']);
    expect((await wire.send({ type: 'state' })).data).toMatchObject({ split: 'train', num_tasks: 3, step_count: 0 });
    expect((await wire.say('7222')).data).toMatchObject({ reward: 1, done: true });
    const steps = [{ type: 'text', text: '7222' }];
    expect(episodes).toMatchObject([
      { status: 'scored', reward: 1, task_index: 1, task_id: data.observation.task_id, steps },
    ]);
  });

  test('picks the same task for the same seed or id, on any connection', async () => {
    const { connect } = await serve();
    const idFor = async (options: string) =>
      (await (await connect()).send(`{"type":"reset","data":${options}}`)).data.observation.task_id;
    const ids = await Promise.all([0, 1, 2].map((seed) => idFor(`{"seed":${seed}}`)));
    expect(new Set(ids).size).toBe(3);
    expect(await idFor('{"seed":1}')).toBe(ids[1]);
    expect(await idFor('{"seed":18446744073709551617,"loss":NaN}')).toBe(ids[2]);
    expect(await idFor(`{"task_id":"${ids[1]}"}`)).toBe(ids[1]);
  });

  test('refuses a reset that seems to choose a task and does not', async () => {
    const wire = await (await serve()).connect();
    expect(await wire.reset({ task_index: 0 })).toMatchObject(errorFrame('VALIDATION_ERROR'));
    expect((await wire.reset({ index: 0, id: 'mine', prompt: 'mine' })).type).toBe('observation');
  });

  test('refuses a step before a reset, after the end, and after a refused reset', async () => {
    const { connect, episodes } = await serve();
    const wire = await connect();
    expect(await wire.say('7111')).toMatchObject(errorFrame('NO_EPISODE'));
    await wire.reset();
    await wire.say('wrong');
    expect(await wire.say('7111')).toMatchObject(errorFrame('EPISODE_ENDED'));
    await wire.reset();
    expect(await wire.reset({ index: 3 })).toMatchObject(errorFrame('VALIDATION_ERROR'));
    expect(await wire.say('7111')).toMatchObject(errorFrame('NO_EPISODE'));
    expect(episodes.map(({ status, reward }) => [status, reward])).toEqual([
      ['scored', 0],
      ['abandoned', null],
    ]);
  });

  test.each([
    ['{', 'INVALID_JSON'],
    ['[]', 'VALIDATION_ERROR'],
    ['{"type":"dance"}', 'UNKNOWN_TYPE'],
    ['{"type":"step"}', 'VALIDATION_ERROR'],
    ['{"type":"step","data":{"message":"7111"}}', 'VALIDATION_ERROR'],
    ['{"type":"step","data":{"text":7111}}', 'VALIDATION_ERROR'],
  ])('answers %s with %s, and the episode goes on', async (frame, code) => {
    const wire = await (await serve()).connect();
    await wire.reset();
    expect(await wire.send(frame)).toMatchObject(errorFrame(code));
    expect((await wire.say('7111')).data.reward).toBe(1);
  });

  test('answers pipelined requests once each, in order', async () => {
    const wire = await (await withTools()).connect();
    const replies = await Promise.all([
      wire.reset(),
      ...Array.from({ length: 200 }, () => wire.call('add', { amount: 1 })),
    ]);
    expect(replies.slice(1).map(({ data }) => data.observation.result.data)).toEqual(
      Array.from({ length: 200 }, (_, i) => i + 1),
    );
    wire.socket.send('{"type":"close"}');
    expect((await once(wire.socket, 'close'))[0]).toBe(1000);
    expect(wire.received).toHaveLength(201);
  });

  test('abandons the episode of a peer that has gone silent, and keeps one that answers pings', async () => {
    const { url, connect, episodes } = await serve({}, {}, { silenceLimitMs: 400 });
    // The test moves the clock itself, so that a stalled machine cannot make the live peer look silent.
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const [live, dead] = [await connect(), await Wire.connect(`${url}/ws`, { autoPong: false })];
    await live.reset({ index: 0 });
    await dead.reset({ index: 1 });
    const pass = async (ms: number) => {
      vi.setSystemTime(Date.now() + ms);
      // By the third ping, the server has checked both peers at the new time and has read a pong.
      for (let pings = 0; pings < 3; pings++) await once(live.socket, 'ping');
    };
    await pass(300);
    expect(episodes).toEqual([]);
    await pass(300);
    // Polling would move the fake clock, so the pings set the pace instead.
    while (episodes.length === 0) await pass(0);
    expect(episodes).toMatchObject([{ status: 'abandoned', task_index: 1 }]);
    expect((await live.say('7111')).data.reward).toBe(1);
  });

  test("keeps the assistant's last turn of a chat from the policy, and takes it as the answer", async () => {
    const question = [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: 'Half of 8642?' },
    ];
    const { connect } = await serve(
      {},
      { 'train.jsonl': jsonl([{ messages: [...question, { role: 'assistant', content: '4321' }] }]) },
    );
    const wire = await connect();
    expect((await wire.reset()).data.observation).toMatchObject({ prompt: 'Half of 8642?', messages: question });
    expect(wire.received.join()).not.toContain('4321');
    expect((await wire.say('4321')).data.reward).toBe(1);
  });
});

describe('the split', () => {
  test.each(['eval', 'test', 'EVAL', 'validation', ['train', 'eval']])(
    'cannot be changed to %s by any request',
    async (split) => {
      const { connect, http } = await withTools();
      const wire = await connect();
      const forbidden = errorFrame('SPLIT_FORBIDDEN');
      expect(await wire.reset({ index: 0, split })).toMatchObject(forbidden);
      expect(await wire.reset({ options: { split } })).toMatchObject(forbidden);
      expect(await wire.send({ type: 'reset', split })).toMatchObject(forbidden);
      expect(await wire.step({ text: '1', metadata: { split } })).toMatchObject(forbidden);
      expect(await (await connect(`/ws?split=${split}`)).reset()).toMatchObject(forbidden);
      for (const path of ['/reset', '/step', '/sums/tasks', '/sums/num_tasks', '/sums/task', '/sums/task_range']) {
        expect((await http(path, { split, index: 0 })).status, path).toBe(403);
        expect((await http(`${path}?split=${split}`, { index: 0 })).status, path).toBe(403);
      }
      expect((await http('/mcp', rpc('openenv/session/create', { split }))).body.error.data.code).toBe(
        'SPLIT_FORBIDDEN',
      );
    },
  );

  test('may be named if it is the right one, and is not confused with a tool argument', async () => {
    const wire = await (await withTools()).connect();
    expect((await wire.reset({ index: 0, split: 'train' })).type).toBe('observation');
    expect((await wire.call('later', { split: 'by commas' })).data.observation.error).toBeNull();
  });

  test('is all that is listed, and no reply has an answer or another column in it', async () => {
    const rows = ['a', 'b', 'c'].map((id) => ({
      id,
      prompt: `Guess ${id}.`,
      answer: '31337 HUSH',
      solution: 'HUSH',
      notes: 'HUSH',
    }));
    const { http, connect } = await serve({}, { 'train.jsonl': jsonl(rows) });
    const posts = ['/SUMS/tasks', '/sums/num_tasks', '/sums/task', '/sums/task_range', '/reset'];
    const gets = ['/list_environments', '/sums/splits', '/metadata', '/schema', '/state', '/openapi.json'];
    const replies = await Promise.all([
      ...posts.map((path) => http(path, { split: 'train', index: 1, start: 1 })),
      ...gets.map((path) => http(path)),
    ]);
    expect(replies.map(({ status }) => status)).toEqual(replies.map(() => 200));
    expect(replies.map(({ body }) => body).slice(0, 7)).toMatchObject([
      { tasks: [{ task_id: 'a' }, { task_id: 'b' }, { task_id: 'c' }], env_name: 'sums' },
      { num_tasks: 3 },
      { task: { index: 1, prompt: 'Guess b.' } },
      { tasks: [{ task_id: 'b' }, { task_id: 'c' }] },
      { observation: { task_id: 'b' } },
      ['sums'],
      [{ name: 'train', type: 'train' }],
    ]);
    const wire = await connect();
    await Promise.all([wire.reset(), wire.say('1'), wire.send({ type: 'state' }), wire.say('2')]);
    expect(JSON.stringify([replies, wire.received])).not.toContain('HUSH');
    expect((await http('/sums/task', { index: 3 })).status).toBe(400);
    expect((await http('/other/tasks', {})).status).toBe(404);
  });
});

describe('HTTP and MCP', () => {
  test('a session carries an episode over plain HTTP', async () => {
    const { http, episodes } = await withTools();
    expect((await http('/step', { action: { text: '7111' } })).body.code).toBe('NO_EPISODE');
    const { session_id } = (await http('/reset', { index: 0 })).body;
    await http('/step', { session_id, action: { type: 'call_tool', tool_name: 'add', arguments: { amount: 2 } } });
    expect((await http(`/state?session_id=${session_id}`)).body).toMatchObject({ step_count: 1, done: false });
    expect((await http('/step', { session_id, action: { text: '7111' } })).body).toMatchObject({
      reward: 1,
      done: true,
    });
    await http('/reset', { session_id, index: 1 });
    expect((await http('/step', { session_id, action: { type: 'call_tool', tool_name: 'fault' } })).status).toBe(500);
    await http('/close', { session_id });
    expect((await http('/step', { session_id, action: { text: '1' } })).status).toBe(404);
    expect(episodes.map(({ status }) => status)).toEqual(['scored', 'faulted']);
  });

  test('one session is reached by POST /mcp, by the /mcp socket and by frames on /ws', async () => {
    const { http, connect } = await withTools();
    const { session_id } = (await http('/mcp', rpc('openenv/session/create'))).body.result;
    const add = rpc('tools/call', { session_id, name: 'add', arguments: { amount: 2 } });
    expect((await http('/mcp', add)).body.error.data.code).toBe('NO_EPISODE');
    const wire = await connect(`/ws?session_id=${session_id}`);
    await wire.reset();
    expect((await http('/mcp', add)).body).toMatchObject({ id: 7, result: { data: 2, is_error: false } });
    expect((await (await connect('/mcp')).send(add)).result.data).toBe(4);
    expect(await wire.send({ type: 'mcp', data: add })).toMatchObject({ type: 'mcp', data: { result: { data: 6 } } });
    expect((await http('/mcp', rpc('tools/list'))).body.result.tools[0]).toMatchObject({
      name: 'add',
      inputSchema: { required: ['amount'] },
    });
    expect(await (await connect(`/ws?session_id=${session_id}`)).reset()).toMatchObject(errorFrame('SESSION_ERROR'));
  });

  test.each([
    [{}, -32600],
    [rpc('initialize'), -32601],
    [rpc('tools/call', {}), -32602],
    [rpc('tools/list', { session_id: 'none' }), -32602],
  ])('POST /mcp answers %j with the error %d and status 200', async (request, code) => {
    expect(await (await serve()).http('/mcp', request)).toMatchObject({
      status: 200,
      body: { jsonrpc: '2.0', error: { code } },
    });
  });

  test('nothing answers without the secret', async () => {
    const { origin } = await serve();
    for (const prefix of ['', '/e/', '/e/not-secret']) {
      expect((await fetch(`${origin}${prefix}/health`)).status).toBe(404);
      await expect(Wire.connect(`${origin}${prefix}/ws`)).rejects.toThrow('404');
    }
  });
});
