import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { MAX_MESSAGE_BYTES, MAX_OPEN_EPISODES } from '../../../src/contract/limits.ts';
import { serve } from '../../support/episodes/served.ts';
import { fixture } from '../../support/files.ts';

const withTools = (manifest: object = {}) =>
  serve({ tools: 'plugin/tools.mjs:Tools', ...manifest }, { 'plugin/tools.mjs': fixture('plugins/tools.mjs') });
const resets = (count: number) => Array.from({ length: count }, () => ({ reset: { index: 0 } }));
const ADD = { type: 'turn', tool_calls: [{ name: 'add', arguments: { amount: 2 } }] };

/** The answers in the order of their lines, or the refusal of the whole. */
async function post(url: string, lines: unknown[], query = '') {
  const body = lines.map((line) => (typeof line === 'string' ? line : JSON.stringify(line))).join('\n');
  const reply = await fetch(`${url}/batch${query}`, { method: 'POST', body });
  const answers = (await reply.text()).split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
  return reply.ok ? answers.toSorted((a, b) => a.at - b.at) : [{ status: reply.status, ...answers[0] }];
}

test('each line gets its own answer, and a bad one spoils no other', async () => {
  const { url, episodes, http } = await serve();
  const [first, second, third] = (await post(url, resets(3))).map(({ session_id }) => ({ session_id }));
  const answers = await post(url, [
    '{"session_id": ',
    { ...first, action: { text: 7111 } },
    { ...first, action: { text: 'x'.repeat(MAX_MESSAGE_BYTES) } },
    { ...first, action: { text: 'Ça fait 7111.' } },
    { ...second, action: { text: '7111' }, split: 'eval' },
    { reset: { index: 0, split: 'eval' } },
    { ...second, close: true },
    { session_id: 'unknown', close: true },
    third,
  ]);
  expect(answers.map(({ code, reward, closed }) => code ?? reward ?? closed)).toEqual([
    ...['INVALID_JSON', 'VALIDATION_ERROR', 'VALIDATION_ERROR', 1, 'SPLIT_FORBIDDEN', 'SPLIT_FORBIDDEN'],
    ...[true, 'SESSION_ERROR', 'VALIDATION_ERROR'],
  ]);
  expect(episodes.map(({ status, text }) => [status, text]).sort()).toEqual([
    ['abandoned', ''],
    ['scored', 'Ça fait 7111.'],
  ]);
  expect((await http(`/state?session_id=${first?.session_id}`)).status).toBe(404);
  expect((await http(`/state?session_id=${third?.session_id}`)).body).toMatchObject({ done: false });
});

test('a whole batch is refused for another split or a bad count', async () => {
  const { url } = await serve();
  expect(await post(url, resets(1), '?split=eval')).toMatchObject([{ status: 403, code: 'SPLIT_FORBIDDEN' }]);
  expect(await post(url, resets(1), '?together=all')).toMatchObject([{ status: 422 }]);
  const [tooMany] = await post(url, [], `?together=${MAX_OPEN_EPISODES + 1}`);
  expect(tooMany).toMatchObject({ status: 503, detail: expect.stringContaining(`at most ${MAX_OPEN_EPISODES}`) });
});

test('batches that come together never take more workers than there are, and give their room back', async () => {
  const { url, episodes } = await withTools({ max_workers: 4 });
  const replies = await Promise.all([1, 2, 3].map(() => post(url, resets(2), '?together=2')));
  expect(replies.flat().filter(({ status }) => status)).toMatchObject([
    { status: 503, code: 'CAPACITY_REACHED', detail: expect.stringMatching(/beside the 4 .*"max_workers: 6"/) },
  ]);
  const sessions = replies.flat().flatMap(({ session_id }) => (session_id ? { session_id } : []));
  const lines = sessions.map((session) => ({ ...session, action: ADD, finish: true }));
  expect(await post(url, lines)).toMatchObject(Array(4).fill({ done: true, reward: 0 }));
  expect(episodes).toHaveLength(4);
  expect(await post(url, [], '?together=4')).toEqual([]);
  expect(await post(url, resets(4), '?together=4')).toHaveLength(4);
});

test('a client that hangs up while its batch starts leaves no episode open, and no room taken', async () => {
  const { url, episodes } = await withTools({ max_workers: 3 });
  const sending = request(`${url}/batch?together=3`, { method: 'POST' }).on('error', () => {});
  sending.write('{"reset": {"index": 0}}\n{"reset": {"index": 1}}');
  await once(sending, 'response');
  sending.destroy();
  await expect.poll(() => post(url, [], '?together=3')).toEqual([]);
  expect(episodes).toMatchObject([{ task_index: 0, status: 'abandoned' }]);
});

test('the time that a line waits for its turn does not count against its reply_timeout_s', async () => {
  const { url, environment } = await serve();
  const deadlines: number[] = [];
  let secondRoundAt = 0;
  vi.spyOn(environment.driver, 'open').mockReturnValue({
    tools: [],
    takeTurn: async () => ({ done: true }),
    finish: async () => undefined,
    close: async () => {},
    async score(_, deadline) {
      deadlines.push(deadline);
      await sleep(20);
      secondRoundAt ||= Date.now();
      return { reward: 1 };
    },
  });
  const started = await post(url, Array(65).fill({ reset: { index: 0, reply_timeout_s: 600 } }));
  await post(
    url,
    started.map(({ session_id }) => ({ session_id, action: { text: '' } })),
  );
  expect(deadlines[64]).toBeGreaterThanOrEqual(secondRoundAt + 600_000);
});

test("a fault is dated from its own request, so that a batch's outage counts as later than its successes", async () => {
  const { url, environment } = await withTools();
  const record = vi.spyOn(environment, 'record');
  const [{ session_id }] = await post(url, resets(1));
  await sleep(5);
  const sentAt = Date.now();
  await post(url, [{ session_id, action: { type: 'call_tool', tool_name: 'fault', arguments: {} } }]);
  expect(record.mock.lastCall?.[0].status).toBe('faulted');
  expect(record.mock.lastCall?.[1]).toBeGreaterThanOrEqual(sentAt);
});

test('single episodes that wait past max_workers raise an alert, which is over once many have not waited', async () => {
  const { connect, alerts } = await withTools({ max_workers: 1 });
  const [holder, waiter] = [await connect(), await connect()];
  await Promise.all([holder.reset(), waiter.reset()]);
  await holder.call('add', { amount: 1 });
  const waiting = waiter.call('add', { amount: 5 });
  await expect.poll(() => alerts).toMatchObject([{ code: 'max_workers' }]);
  await holder.say('7111');
  expect((await waiting).data.observation.result.data).toBe(5);
  await waiter.say('7111');
  for (let episode = 0; episode < 200; episode++) {
    await holder.reset();
    await holder.call('add', { amount: 1 });
    await holder.say('7111');
  }
  expect(alerts).toMatchObject([{ over: false }, { code: 'max_workers', over: true }]);
});
