import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { scriptedService } from '../../test/support/deployment/service.ts';
import { askModel, isOverflow, type ModelMemory } from './ask-model.ts';
import { ServiceFailure } from './ask-service.ts';
import { proxyAgentFor } from './proxy.ts';

afterEach(vi.unstubAllEnvs);

const ask = (url: string, memory: ModelMemory, mayDropTemperature = false) => {
  const request = () => ({ max_tokens: 9, temperature: 0 });
  return askModel(
    { url, request, mayDropTemperature, read: String, attempts: 1, timeoutMs: 60_000, deadline: Infinity },
    memory,
  );
};

test('a reasoning model gets the token limit under its own name, and loses only a temperature that was ours', async () => {
  const refusal = (message: string) => ({ status: 400, body: { error: { message, type: 'invalid_request_error' } } });
  const model = await scriptedService(({ body }) => {
    if ('max_tokens' in body) return refusal("Unsupported parameter: 'max_tokens' is not supported with this model.");
    return 'temperature' in body ? refusal("Unsupported value: 'temperature' does not support 0.") : { body: {} };
  });
  const memory = { notBefore: 0 };
  await ask(model.url, memory, true);
  await ask(model.url, memory, true);
  expect(model.received.map(({ body }) => body).slice(2)).toEqual(Array(2).fill({ max_completion_tokens: 9 }));
  await expect(ask(model.url, memory)).rejects.toThrow('HTTP 400');
});

test.for([
  ['{"error": {"code": "context_length_exceeded"}}', 400, true],
  ['The decoder prompt (length 9) is longer than the maximum model length of 8.', 400, true],
  ['The maximum context length is unknown, as the server is starting.', 503, false],
  ['Input length (9000 tokens) exceeds the maximum allowed length (8192 tokens).', 400, true],
  ['Input validation error: `inputs` must have less than 4096 tokens. Given: 5000', 422, true],
  ['Unknown model.', 400, false],
] as const)('whether %s with HTTP %d is an overflow is %s', ([detail, status, expected]) => {
  expect(isOverflow(new ServiceFailure('', detail, status))).toBe(expected);
});

test('a prompt that fits is answered, although its token limit does not', async () => {
  const tooLarge = {
    status: 400,
    body: { message: "'max_tokens' is too large. This model's maximum context length is 8" },
  };
  const model = await scriptedService(({ body }) => ('max_tokens' in body ? tooLarge : { body: 7 }));
  expect(await ask(model.url, { notBefore: 0 })).toBe('7');
  const strict = await scriptedService(({ body }) => ('max_tokens' in body ? tooLarge : { status: 400, body: {} }));
  expect(isOverflow(await ask(strict.url, { notBefore: 0 }).catch((error) => error))).toBe(true);
});

test.for([
  ['0.0.0.0', false],
  ['[::]', false],
  ['10.1.2.3', false],
  ['11.1.2.3', true],
  ['[fd00::1]', false],
  ['llm.corp.example', false],
  ['mycorp.example', true],
] as const)('whether %s takes the proxy is %s', async ([host, expected]) => {
  vi.stubEnv('http_proxy', 'http://127.0.0.1:9');
  vi.stubEnv('no_proxy', '10.0.0.0/8, fd00::/8,corp.example,11.0.0.0/99');
  expect((await proxyAgentFor(`http://${host}/`)) !== undefined).toBe(expected);
});

async function sendHttpsThrough(proxy: Server) {
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  vi.stubEnv('https_proxy', `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
}

test('a proxy that never opens the tunnel does not outlast the time limit', async () => {
  const proxy = createServer().on('connect', (_, socket) => onTestFinished(() => void socket.destroy()));
  await sendHttpsThrough(proxy);
  vi.stubEnv('no_proxy', 'none');
  const question = { url: 'https://model.localhost:9/v1', request: () => ({}), read: String, attempts: 1 };
  await expect(askModel({ ...question, timeoutMs: 1000, deadline: Infinity }, { notBefore: 0 })).rejects.toThrow(
    'no answer within 1 s',
  );
});

test('HTTPS is tunnelled through its proxy, and loopback and NO_PROXY take none', async () => {
  const tunnels: unknown[] = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await sendHttpsThrough(proxy);
  vi.stubEnv('no_proxy', 'inside.localhost');
  await expect(ask('https://model.localhost:9/v1', { notBefore: 0 })).rejects.toThrow('HTTP 403');
  expect(tunnels).toEqual(['model.localhost:9']);
  for (const host of ['inside.localhost', '127.0.0.1']) expect(await proxyAgentFor(`https://${host}/`)).toBeUndefined();
});
