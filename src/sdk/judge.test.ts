import { expect, test, vi } from 'vitest';
import { scriptedService } from '../../test/support/deployment/service.ts';
import { Fault } from '../contract/plugin-signals.ts';
import { chat } from './judge.ts';

test.each([{ choices: [] }, { choices: [{}] }, {}])(
  'the reply %j is an outage, which no verifier can swallow',
  async (body) => {
    vi.stubEnv('TUNEPLANE_JOB_JUDGE_ENDPOINT', (await scriptedService(() => ({ body }))).url);
    await expect(chat([{ role: 'user', content: '?' }])).rejects.toThrow(Fault);
  },
);
