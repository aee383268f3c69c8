import { expect, test } from 'vitest';
import { type Reply, scriptedService } from '../../test/support/deployment/service.ts';
import { MAX_SERVICE_REPLY_BYTES } from '../contract/limits.ts';
import { askService, type Question } from './ask-service.ts';

function ask(url: string, changes: Partial<Question<unknown>> = {}) {
  return askService({
    url,
    attempts: 2,
    timeoutMs: 60_000,
    deadline: Number.POSITIVE_INFINITY,
    body: (failure) => JSON.stringify({ after: failure?.message }),
    read: (reply) => reply,
    ...changes,
  });
}

test.each<[string, Reply, number]>([
  ['the connection to it failed', 'crash', 2],
  ['it answered with HTTP 503', { status: 503 }, 2],
  ['it answered with HTTP 400', { status: 400 }, 1],
  ['it answered with HTTP 307', { status: 307, headers: { location: '/elsewhere' } }, 1],
  ['its reply is larger than 4 MiB', { body: 'x'.repeat(MAX_SERVICE_REPLY_BYTES + 1) }, 2],
  ['its reply is not JSON', { body: '<html>' }, 2],
])('a failure is named, and is retried unless it is a refusal: %s', async (message, reply, requests) => {
  const service = await scriptedService(() => reply);
  await expect(ask(service.url)).rejects.toThrow(message);
  expect(service.received.map(({ body }) => body.after)).toEqual([undefined, message].slice(0, requests));
});

test('a service that is silent is given up on', async () => {
  const service = await scriptedService(() => 'hang');
  await expect(ask(service.url, { attempts: 1, timeoutMs: 100 })).rejects.toThrow('it gave no answer within 0.1 s');
});

test('nothing is sent after the deadline, or before the time that Retry-After gave', async () => {
  const service = await scriptedService(() => ({ status: 429, headers: { 'retry-after': '300' } }));
  const pace = { notBefore: 0 };
  await expect(ask(service.url, { pace, attempts: 1 })).rejects.toThrow('HTTP 429');
  await expect(ask(service.url, { pace, deadline: Date.now() + 10 })).rejects.toThrow('its Retry-After is longer');
  await expect(ask(service.url, { deadline: Date.now() })).rejects.toThrow('its turn did not come in time');
  expect(service.received).toHaveLength(1);
});

test('a key is sent without the newline that ended its file, and is masked in the reply', async () => {
  const service = await scriptedService(({ headers }) => ({ body: { got: headers.authorization } }));
  expect(await ask(service.url, { token: 'a-key-of-some-length\n' })).toEqual({ got: 'Bearer ***' });
});

test('a rate limit that names no time is waited out, with growing pauses that use no attempt', async () => {
  const service = await scriptedService((_, earlier) => (earlier.length < 2 ? { status: 429 } : { body: {} }));
  await ask(service.url, { attempts: 1 });
  const [first = 0, second = 0, third = 0] = service.received.map(({ at }) => at);
  expect([second - first >= 990, third - second >= 1990]).toEqual([true, true]);
});

test('an account with no credit is not waited for', async () => {
  const service = await scriptedService(() => ({ status: 429, body: { error: { code: 'insufficient_quota' } } }));
  await expect(ask(service.url)).rejects.toThrow('HTTP 429');
  expect(service.received).toHaveLength(2);
});
