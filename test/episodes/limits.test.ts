import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_JSON_DEPTH, MAX_MESSAGE_BYTES, MIB } from '../../src/contract/limits.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { serve, Wire } from '../support/episodes/served.ts';
import { environmentFiles, jsonl } from '../support/files.ts';
import { peakMibOf, withHeapOf } from '../support/machine/memory.ts';

const TOOLS = `
class Tools:
    def __init__(self, task): pass
    def long(self, mebibytes: int) -> str: return "x" * (mebibytes * 2**20)
    def echo(self, value: list) -> list: return value
    def deep(self) -> list:
        value = []
        for _ in range(${MAX_JSON_DEPTH}): value = [value]
        return value
`;

test('an episode server with a small heap refuses what is past each limit, and serves on', async () => {
  const site = Deployment.forTest();
  const prompt = 'A long context. '.repeat(MIB / 8);
  const files = {
    'plugin/tools.py': TOOLS,
    'train.jsonl': jsonl([
      { prompt, answer: 7 },
      { prompt: 'Short.', answer: 7 },
    ]),
  };
  const dir = site.folder(environmentFiles({ tools: 'plugin/tools.py:Tools' }, files));
  const server = site.spawn(['env', 'serve', dir, '--json'], { env: withHeapOf(160) });
  onTestFinished(() => void server.kill('SIGINT'));
  const { url } = JSON.parse(String((await once(server.stdout, 'data'))[0]));
  const wire = await Wire.connect(`${url}/ws`);
  const said = async (reply: Promise<{ data: { message: string } }>) => (await reply).data.message;

  await wire.reset({ index: 1 });
  expect(await said(wire.send('['.repeat(MAX_MESSAGE_BYTES)))).toContain('nested over 512 levels');
  expect(await said(wire.send(`[${'{},'.repeat(5 * MIB)}{}]`))).toContain('over 2,000,000 lists and objects');
  expect(JSON.stringify(await wire.call('echo', { value: '['.repeat(8 * MIB) })).slice(0, 2000)).toContain(
    'invalid_args',
  );
  expect(await said(wire.call('long', { mebibytes: 150 }))).toContain('its result is over 64 MiB');
  await wire.reset({ index: 1 });
  expect(await said(wire.call('deep'))).toMatch(/its result is nested over 512 levels|RecursionError/);

  const overlong = await Wire.connect(`${url}/ws`);
  overlong.socket.send(Buffer.alloc(4 * MAX_MESSAGE_BYTES));
  expect((await once(overlong.socket, 'close')).map(String)).toEqual([
    '1009',
    expect.stringContaining('larger than 16 MiB'),
  ]);
  const reply = await fetch(`${url}/step`, { method: 'POST', body: Buffer.alloc(10 * MAX_MESSAGE_BYTES) });
  expect([reply.status, await reply.text()]).toEqual([413, expect.stringContaining('larger than 16 MiB')]);

  expect((await wire.reset({ index: 0 })).data.observation.prompt === prompt).toBe(true);
  expect((await wire.say(`${prompt}\n#### 7`)).data.reward).toBe(1);
  expect(peakMibOf(server.pid)).toBeLessThan(400);
});

test('a socket past the limit is refused, until another closes', async () => {
  const { connect } = await serve({}, {}, { maxSockets: 2 });
  const [first] = [await connect(), await connect()];
  await expect(connect()).rejects.toThrow('503');
  first.socket.close();
  await expect.poll(() => connect().then(Boolean, () => false)).toBe(true);
});
