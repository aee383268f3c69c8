import { once } from 'node:events';
import { expect, test } from 'vitest';
import * as ws from 'ws';
import { textFrame } from './text-frame.ts';

test.each([0, 125, 126, 65_535, 65_536, 3_000_000])('ws reads back a message of %i bytes', async (bytes) => {
  const text = 'é'.repeat(bytes >> 1) + 'a'.repeat(bytes % 2);
  const receiver = new ws.Receiver({ isServer: false });
  const received = once(receiver, 'message');
  receiver.write(textFrame(text));
  const [data, isBinary] = await received;
  expect([String(data) === text, isBinary]).toEqual([true, false]);
});
