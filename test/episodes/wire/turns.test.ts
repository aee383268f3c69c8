import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { MAX_CALLS_IN_TURN } from '../../../src/contract/limits.ts';
import { errorFrame, serve } from '../../support/episodes/served.ts';

const TOOLS = `import { Done } from 'tuneplane';
export class Tools {
  total = 0;
  add({ amount }) { return (this.total += amount); }
  dump() { return 'x'.repeat(10_000_000); }
  crash() { process.exit(1); }
  submit() { return new Done('Submitted.', { reply: String(this.total) }); }
}`;
const DIALOGUE = `export class Tools {
  respond(text) { return text === '7111' ? null : 'Try again.'; }
}`;

async function started(source = TOOLS, manifest = {}) {
  const served = await serve({ tools: 'plugin/tools.mjs:Tools', ...manifest }, { 'plugin/tools.mjs': source });
  const wire = await served.connect();
  const first = await wire.reset();
  return { ...served, wire, first, turn: (fields: object) => wire.step({ type: 'turn', ...fields }) };
}

const add = (id: string, amount: number) => ({ id, name: 'add', arguments: JSON.stringify({ amount }) });

describe('a turn', () => {
  test('runs its calls in order, answers each by its id, and is stored whole', async () => {
    const { turn, episodes, first } = await started();
    const usage = { completion_tokens: 31 };
    const { data } = await turn({
      text: 'I will add 999.',
      tool_calls: [add('a', 7000), { name: 'subtract' }, add('c', 111)],
      finish_reason: 'tool_calls',
      usage,
    });
    expect(data).toMatchObject({ reward: null, done: false });
    expect(data.observation.messages).toEqual([
      { role: 'tool', tool_call_id: 'a', name: 'add', content: '7000' },
      { role: 'tool', tool_call_id: 'call00001', name: 'subtract', content: expect.stringContaining('no tool') },
      { role: 'tool', tool_call_id: 'c', name: 'add', content: '7111' },
    ]);
    expect(data.observation.tools.map(({ name }: { name: string }) => name)).toEqual([
      'add',
      'dump',
      'crash',
      'submit',
    ]);
    expect(first.data.observation.tools).toEqual(data.observation.tools);

    const last = await turn({ text: '7111', tool_calls: null, finish_reason: 'length', usage: null });
    expect(last.data).toMatchObject({ reward: 1, done: true, observation: { messages: [] } });
    expect(episodes[0]?.steps).toMatchObject([
      {
        id: 'a',
        arguments: { amount: 7000 },
        turn: { calls: 3, text: 'I will add 999.', finish_reason: 'tool_calls', usage },
      },
      { error: { error_type: 'tool_not_found' } },
      { id: 'c', result: 7111 },
      { type: 'text', text: '7111', turn: { calls: 0, finish_reason: 'length' } },
    ]);
  });

  test('runs no call after one that ends the episode', async () => {
    const { turn, episodes } = await started();
    const { data } = await turn({ text: null, tool_calls: [add('a', 7111), { name: 'submit' }, add('c', 1)] });
    expect(data).toMatchObject({ reward: 1, done: true, observation: { messages: [{}, { content: 'Submitted.' }] } });
    expect(episodes).toMatchObject([{ text: '7111', state: { total: 7111 }, steps: [{ turn: { calls: 3 } }, {}] }]);
  });

  test('cannot get past max_steps with many calls, and the text beside them is no reply', async () => {
    const { turn, episodes } = await started(TOOLS, { max_steps: 3 });
    await turn({ tool_calls: [add('a', 1)] });
    const { data } = await turn({ text: '7111', tool_calls: [add('b', 10), add('c', 100), add('d', 1000)] });
    expect(data).toMatchObject({ reward: 0, done: true });
    expect(episodes).toMatchObject([{ text: '', state: { total: 111 }, steps: [{}, {}, {}] }]);
  });

  test('with endless calls ends the episode, which is scored as it stands', async () => {
    const { turn, episodes } = await started();
    const { data } = await turn({ tool_calls: Array(20 * MAX_CALLS_IN_TURN).fill({ name: 'subtract' }) });
    expect(data).toMatchObject({ reward: 0, done: true });
    expect(episodes[0]?.steps).toHaveLength(MAX_CALLS_IN_TURN);
  });

  test('whose results are too large together is a fault, and the server goes on', async () => {
    const { http } = await started();
    const { session_id } = (await http('/reset', {})).body;
    const action = { type: 'turn', tool_calls: Array(19).fill({ name: 'dump' }) };
    expect((await http('/step', { session_id, action })).body).toMatchObject({
      code: 'EPISODE_FAULTED',
      detail: expect.stringContaining('the results of one turn'),
    });
    expect((await http('/reset', { session_id })).status).toBe(200);
  });

  test('that faults keeps the results of the calls before the fault', async () => {
    const { turn, episodes } = await started();
    const reply = await turn({ tool_calls: [add('a', 1), { name: 'crash' }, add('c', 1)] });
    expect(reply).toMatchObject(errorFrame('EPISODE_FAULTED'));
    expect(episodes[0]?.steps.map((step) => Object(step).result)).toEqual([1, undefined, undefined]);
  });

  test('takes an empty id and empty arguments as absent', async () => {
    const { data } = await (await started()).turn({ tool_calls: [{ id: '', name: 'submit', arguments: '' }] });
    expect(data.observation.messages).toMatchObject([{ tool_call_id: 'call00000', content: 'Submitted.' }]);
  });

  test('goes on in a dialogue', async () => {
    const { turn, episodes } = await started(DIALOGUE);
    expect((await turn({ text: '5' })).data).toMatchObject({
      done: false,
      observation: { messages: [{ role: 'user', content: 'Try again.' }], tools: [] },
    });
    expect((await turn({ text: '7111' })).data.reward).toBe(1);
    expect(episodes[0]?.steps).toEqual([
      { type: 'text', text: '5', response: 'Try again.' },
      { type: 'text', text: '7111' },
    ]);
  });

  test('that is malformed is refused by name, and takes no step', async () => {
    const wire = await (await serve()).connect();
    await wire.reset();
    const cases: [object, string][] = [
      [{}, 'needs "text", "tool_calls" or both'],
      [{ content: 'x' }, 'unknown key "content"'],
      [{ text: 5 }, '"text" must be a string'],
      [{ tool_calls: {} }, '"tool_calls" must be a list'],
      [{ tool_calls: [add('a', 1), 'add'] }, '"tool_calls[1]" must be an object'],
      [{ tool_calls: [{ id: 'a' }] }, '"tool_calls[0].name" must be a string'],
      [{ tool_calls: [{ function: { name: 'add' } }] }, 'unknown key "function"'],
      [{ text: '', usage: 3 }, '"usage" must be an object'],
    ];
    for (const [fields, problem] of cases) {
      const reply = await wire.step({ type: 'turn', ...fields });
      expect(reply).toMatchObject(errorFrame('VALIDATION_ERROR'));
      expect(reply.data.message).toContain(problem);
    }
    expect((await wire.send({ type: 'state' })).data).toMatchObject({ step_count: 0, done: false });
  });
});

test("a reset keeps the prompt where OpenEnv's MCP client looks for it", async () => {
  const { http, connect } = await started();
  const created = await http('/mcp', { jsonrpc: '2.0', id: 1, method: 'openenv/session/create' });
  const { data } = await (await connect(`/ws?session_id=${created.body.result.session_id}`)).reset();
  expect(Object.keys(data.observation).sort()).toEqual(['messages', 'metadata', 'prompt', 'task_id']);
  expect(data.metadata.tools).toHaveLength(4);
  expect((await http('/reset', { index: 0 })).body.observation.tools).toHaveLength(4);
});

test('the published schema takes a turn and a reply, each as one kind of action', async () => {
  const isAction = new Ajv({ strict: false }).compile((await (await serve()).http('/schema')).body.action);
  const actions = [
    { text: '5' },
    { type: 'turn', text: '5' },
    { type: 'turn', tool_calls: [add('a', 1)] },
    { type: 'x' },
  ];
  expect(actions.map((action) => isAction(action))).toEqual([true, true, true, false]);
});
