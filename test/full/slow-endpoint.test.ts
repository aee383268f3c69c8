import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';

test('an endpoint that is silent for over 300 s is waited for, where fetch would give up', async () => {
  const site = Deployment.forTest();
  await site.pushEnvironment();
  const model = await scriptedService(() => sleep(305_000, { body: completion('7888') }));
  const { report } = await site.run(`eval --environment sums --model-url ${model.url} --model slow --limit 1`);
  expect([report?.score, model.received.length]).toEqual([1, 1]);
});
