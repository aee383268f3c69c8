import { expect, test } from 'vitest';
import { loopbackServer } from '../../test/support/sandbox/sandbox-support.ts';
import { RunResponse } from './protocol.ts';
import { Queue } from './queue.ts';
import { sandboxRoutes, tokenPath } from './routes.ts';

const TOKEN = `a/b c${'d'.repeat(200)}`;
const NO_ROUTE = { detail: 'The sandbox serves POST /run_code and GET /v1/ping.' };
const NO_TOKEN = { detail: "Send the sandbox's token, as a Bearer header or in the path." };
const RAN = RunResponse.parse({ status: 'Success' });

test.each([
  ['POST', '{token}/run_code', 200, RAN],
  // A client whose base URL ends in a slash sends this.
  ['POST', '{token}//run_code/?a=1', 200, RAN],
  ['GET', '{token}/v1/ping', 200, 'pong'],
  ['GET', '{token}/run_code', 405, { detail: 'Use POST for /run_code.' }],
  ['DELETE', '{token}/v1/ping', 405, { detail: 'Use GET for /v1/ping.' }],
  ['GET', '/run_code', 401, NO_TOKEN],
  ['POST', '{token}x/run_code', 401, NO_TOKEN],
  ['POST', '{token}/run', 404, NO_ROUTE],
  ['GET', '/', 404, NO_ROUTE],
  ['GET', '/%zz', 404, NO_ROUTE],
])('%s %s gets a %d', async (method, path, status, answer) => {
  const backend = { run: async () => RAN, close: async () => {} };
  const origin = await loopbackServer(sandboxRoutes({ backend, queue: new Queue(1), token: TOKEN, onFault() {} }));
  const body = method === 'POST' ? JSON.stringify({ code: '', language: 'python' }) : undefined;
  const reply = await fetch(origin + path.replace('{token}', tokenPath(TOKEN)), { method, body });
  expect([reply.status, await reply.json()]).toEqual([status, answer]);
});
