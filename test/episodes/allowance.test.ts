import { expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { submitSteps } from '../support/episodes/attempts.ts';

test('episode_limit stops a run at the reset past it, with every episode on record, and spares one that just fits', async () => {
  const site = Deployment.forTest({ episode_limit: 10 });
  await site.pushEnvironment();
  const run = await site.ended(await site.start(submitSteps(site, Array(3).fill(Array(4).fill('7111')))));
  const reason = /started its 10 episodes.*tp job resume.*episode_limit/;
  expect(run).toMatchObject({
    state: 'stopped',
    reason: expect.stringMatching(reason),
    log: expect.stringMatching(reason),
    episodes: { scored: 8, faulted: 0, abandoned: 2, mean_reward: 1 },
  });

  site.configure({ episode_limit: '1M' });
  expect((await site.refusal('job resume')).message).toContain('episode_limit: write a whole number above 0');
  site.configure({ episode_limit: 12 });
  expect((await site.run('job resume')).episodes).toMatchObject({ scored: 12, abandoned: 0 });
});
