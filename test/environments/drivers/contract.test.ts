import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll } from 'vitest';
import { driverContract } from '../../support/drivers/contract.ts';
import { nativeSubject, REPLIES } from '../../support/drivers/native.ts';

const TOOLS = `import { Done, Fault } from 'tuneplane';
export class Tools {
  keep({ sum }) { this.sum = sum; }
  submit() { return new Done('ok', { reply: String(this.sum) }); }
  crash() { throw new Fault('The database is gone.'); }
  hang() { return new Promise(() => {}); }
}`;
const VERIFY = `export function verify(task, { text }) {
  if (text === 'crash') throw new Error('no');
  if (text === 'hang') return new Promise(() => {});
  return { reward: text === String(task.answer), components: { length: text.length } };
}`;

/** Answers as an endpoint verifier must, which is also how the server answers for its judge. */
const scorer = createServer(async (request, response) => {
  const { task, rollout } = Object(await json(request));
  if (rollout.text === 'crash') response.writeHead(400).end('{}');
  else if (rollout.text !== 'hang') response.end(JSON.stringify({ reward: rollout.text === String(task.answer) }));
});
const url = () => `http://127.0.0.1:${(scorer.address() as AddressInfo).port}/`;
beforeAll(() => once(scorer.listen(0, '127.0.0.1'), 'listening').then(() => {}));
afterAll(() => void scorer.close().closeAllConnections());

const call = (name: string, args = {}) => ({ name, arguments: args });

driverContract(
  'native, with tools and a built-in verifier',
  nativeSubject(
    () => ({ tools: 'plugin/tools.mjs:Tools' }),
    {
      answer: (sum) => [{ tool_calls: [call('keep', { sum })] }, { tool_calls: [call('submit')] }],
      crash: [{ tool_calls: [call('crash')] }],
      hang: [{ tool_calls: [call('hang')] }],
    },
    { 'plugin/tools.mjs': TOOLS },
  ),
);

driverContract(
  'native, with a plugin verifier',
  nativeSubject(() => ({ verifier: { kind: 'plugin', entry: 'plugin/verify.mjs:verify' } }), REPLIES, {
    'plugin/verify.mjs': VERIFY,
  }),
);

driverContract(
  'native, with an endpoint verifier',
  nativeSubject(() => ({ verifier: { kind: 'endpoint', url: url() } })),
);

driverContract(
  'native, with a rubric',
  nativeSubject(() => ({ verifier: { kind: 'rubric', rubric: 'sums' } }), {
    ...REPLIES,
    site: () => ({ rubricScorer: { url: url(), token: undefined } }),
  }),
);

driverContract('remote', {
  driver: 'remote',
  files(terms) {
    // Nothing connects to these.
    const [train, held] = [terms.train, terms.eval].map((some) => some && `http://127.0.0.1:9/${some.join('-')}`);
    const manifest = { name: 'sums', version: '1.0.0', protocol: 'openenv-remote', url: { train, eval: held } };
    return { 'environment.yaml': JSON.stringify(manifest) };
  },
  play: 'the job talks to the service directly',
});
