import { Socket } from 'node:net';
import { expect, test, vi } from 'vitest';
import { Masker } from '../../text/masker.ts';
import { NodeLink } from './node-link.ts';

test.each([
  [['a', 'b\nc\n'], '[rank 3] ab\n[rank 3] c\n'],
  [['10%\r', '20%\r', '\ndone'], '[rank 3] 10%\r[rank 3] 20%\r\n[rank 3] done\n'],
  [['key: top\n', 'secret\n'], '[rank 3] key: ***\n'],
])('the writes %j of one of several nodes are logged as %j', (writes, expected) => {
  let log = '';
  const output = (text: string) => {
    log += text;
    return true;
  };
  const sink = { output, notice: vi.fn(), alert: vi.fn(), hardware: vi.fn(), interrupt: vi.fn() };
  const masker = new Masker();
  const hello = { type: 'hello' as const, token: '', rank: 3, address: '', freePort: 0, devices: [] };
  const link = new NodeLink({ socket: new Socket(), hello, send: () => true, sink, masker: masker.fork() });
  masker.add(['top\nsecret']);
  for (const text of writes) link.receive({ type: 'output', text });
  link.receive({ type: 'exited', code: 0, started: true });
  expect(log).toBe(expected);
});
