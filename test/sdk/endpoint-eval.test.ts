import { beforeAll, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, type Received, type Reply, scriptedService } from '../support/deployment/service.ts';
import { fixture } from '../support/files.ts';

const site = Deployment.forSuite();
const KEY = 'sk-a-key-for-the-model';
const outside = { cwd: site.dir };

/** A model that has the tool add up the sum, and then says what it gave. */
function adder({ body: { messages } }: Received): Reply {
  const last = messages.at(-1);
  if (last.role === 'tool') return { body: completion(`It is ${last.content}.`) };
  const tool_calls = [...last.content.match(/\d+/g)].map((amount, id) => ({
    id: `id${id}`,
    type: 'function',
    function: { name: 'add', arguments: `{"amount": ${amount}}` },
  }));
  return {
    body: { choices: [{ finish_reason: 'tool_calls', message: { role: 'assistant', content: null, tool_calls } }] },
  };
}

beforeAll(async () => {
  await site.pushEnvironment({ tools: 'plugin/tools.mjs:Tools' }, { 'plugin/tools.mjs': fixture('plugins/tools.mjs') });
  await site.json(`secret set MODEL_KEY ${KEY}`);
});

test.each(['value', 'file'])(
  'an endpoint is evaluated with no project, and gets its key when secrets go by %s',
  async (secrets_by) => {
    site.configure({ secrets_by });
    const model = await scriptedService((request, earlier) =>
      earlier.length === 0 ? { status: 429, headers: { 'retry-after': '0' } } : adder(request),
    );
    const run = await site.run(
      `eval --environment sums --model-url ${model.url}/v1/ --model org/Adder-1B --samples 3 --secret MODEL_KEY --temperature 0.5`,
      outside,
    );
    expect(run.report).toMatchObject({ score: 1, scored: 6, held_out: 'unknown', base_model: 'org/Adder-1B' });
    expect(run.log).toContain(`[${'#'.repeat(30)}] 6 of 6 attempts`);
    expect(JSON.stringify(run)).not.toContain(KEY);
    expect(model.received.at(-1)).toMatchObject({
      path: '/v1/chat/completions',
      headers: { authorization: `Bearer ${KEY}` },
      body: {
        model: 'org/Adder-1B',
        temperature: 0.5,
        tools: expect.arrayContaining([{ type: 'function', function: expect.objectContaining({ name: 'add' }) }]),
        messages: [
          { role: 'user' },
          { role: 'assistant' },
          { role: 'tool', tool_call_id: 'id0' },
          { role: 'tool', tool_call_id: 'id1' },
        ],
      },
    });
  },
);

test('a failure of the endpoint is no wrong answer, and the attempt goes on once it is back', async () => {
  let isDown = true;
  const model = await scriptedService((request) =>
    isDown && request.raw.includes('7999') ? { status: 400, body: 'No.' } : adder(request),
  );
  const failed = await site.json(`eval --environment sums --model-url ${model.url} --model adder --wait`, outside, 1);
  expect(failed).toMatchObject({
    episodes: { scored: 1, mean_reward: 1 },
    report: { score: null, bounds: [0.5, 1], missing: 1 },
  });
  expect(await site.log(failed.run_id)).toContain('HTTP 400. No.');

  isDown = false;
  const asked = model.received.length;
  expect((await site.run(`job resume ${failed.run_id}`)).report).toMatchObject({ score: 1 });
  const [only, ...others] = model.received.slice(asked);
  expect(others).toEqual([]);
  expect(only?.body.messages[1].tool_calls[0].function.arguments).toBe('{"amount":999}');
});

test("a model's own mistakes are scored: broken arguments, and never coming to an answer", async () => {
  const tool_calls = [{ function: { name: 'add', arguments: '{"amount": ' } }];
  const model = await scriptedService(() => ({ body: { choices: [{ message: { tool_calls } }] } }));
  const run = await site.run(
    `eval --environment sums --model-url ${model.url} --model stuck --set max_turns=3`,
    outside,
  );
  expect(run.report).toMatchObject({ score: 0 });
  expect(model.received.at(-1)?.body.messages[1].tool_calls[0].function.arguments).toBe('{}');
  expect((await site.api().episodes(run.run_id, {}))[0]?.steps).toMatchObject(
    Array(3).fill({ error: { error_type: 'invalid_args' } }),
  );
});

test.each([
  completion(null, { finish_reason: '' }),
  completion('It is', { finish_reason: 'insufficient_system_resource' }),
  { ...completion('It is'), error: { message: 'The provider fell over.' } },
])('a reply of 200 that is no whole turn is asked for again: %#', async (body) => {
  const model = await scriptedService((request, earlier) => (earlier.length === 0 ? { body } : adder(request)));
  expect((await site.run(`eval --environment sums --model-url ${model.url} --model m`, outside)).report).toMatchObject({
    score: 1,
  });
});

const TOO_LONG = {
  status: 400,
  body: {
    object: 'error',
    message: "This model's maximum context length is 8 tokens. However, you requested 9 tokens.",
    code: 400,
  },
};

test('a context that overflows after the first turn is scored as it stands, and a part says that it is one', async () => {
  const model = await scriptedService((request) => (request.body.messages.length > 2 ? TOO_LONG : adder(request)));
  const words = ['eval', ...`--environment sums --model-url ${model.url} --model m --limit 1`.split(' ')];
  const { run_id, report } = await site.run([...words, '--system-prompt', 'Be brief.'], outside);
  expect(report).toMatchObject({
    score: 0,
    truncated: 1,
    tasks: 1,
    part_of: 2,
    sampling: { system_prompt: 'Be brief.' },
  });
  expect(model.received[0]?.body.messages).toMatchObject([{ role: 'system', content: 'Be brief.' }, { role: 'user' }]);
  expect(JSON.stringify(await site.api().leaderboard('sums'))).not.toContain(run_id);
});

test('a first prompt that does not fit is named as the cause, or counts as failed if that is asked for', async () => {
  const cutOff = { body: completion('It is 7888', { finish_reason: 'length' }) };
  const model = await scriptedService(({ raw }) => (raw.includes('999') ? TOO_LONG : cutOff));
  const command = `eval --environment sums --model-url ${model.url} --model m`;
  const failed = await site.json(`${command} --wait`, outside, 1);
  expect(failed).toMatchObject({
    reason: expect.stringMatching(/do not fit.*--fail-long-prompts/),
    report: { missing: 1 },
  });
  const { report } = await site.run(`${command} --fail-long-prompts`, outside);
  expect(report).toMatchObject({ score: 0.5, truncated: 2, tokens: { prompt: 100, completion: 10 } });
});

test("an endpoint is reached through the server's proxy", async () => {
  const proxy = await scriptedService(() => ({ body: completion('7888') }));
  const behind = Deployment.forTest({}, { HTTP_PROXY: proxy.url, http_proxy: proxy.url });
  await behind.pushEnvironment();
  const run = await behind.run('eval --environment sums --model-url http://model.localhost:9/v1 --model m');
  expect([run.report?.score, proxy.received[0]?.path]).toEqual([0.5, 'http://model.localhost:9/v1/chat/completions']);
});

test('a refused key ends the run at once, with advice', async () => {
  const model = await scriptedService(() => ({ status: 401 }));
  const { run_id, report } = await site.json(
    `eval --environment sums --model-url ${model.url} --model m --samples 50 --concurrency 1 --wait`,
    outside,
    1,
  );
  expect(model.received).toHaveLength(1);
  expect(report).toMatchObject({ score: null, missing: 100 });
  expect(await site.log(run_id)).toContain('--secret NAME');
});

test.each([
  ['eval --environment sums --model m', 'Name an experiment, or an endpoint'],
  ['eval --environment sums --model m --model-url localhost:8000', '--model-url: give a URL'],
  ['eval --environment sums --model m --model-url http://me:key@127.0.0.1/v1', 'tp secret set'],
  ['eval agent --model-url http://127.0.0.1/v1', 'needs no experiment'],
])('tp %s is refused', async (command, advice) => {
  expect((await site.refusal(command)).message).toContain(advice);
});
