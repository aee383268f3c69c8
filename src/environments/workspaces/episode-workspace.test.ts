import { afterEach, expect, test, vi } from 'vitest';
import type { Session } from '../../workspaces/session.ts';
import { DEFAULT_LIMITS } from './declaration.ts';
import { EpisodeWorkspace } from './episode-workspace.ts';

afterEach(() => void vi.useRealTimers());

test("a container that uses up the turn by starting slowly is a fault, and not the policy's mistake", async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const slow = { current: async () => ({ start: async () => vi.setSystemTime(Date.now() + 52_000) }) };
  const terms = {
    limits: DEFAULT_LIMITS,
    verifyMs: 30_000,
    onShortDeadline() {},
    inTurn: <R>(work: () => R) => work(),
  };
  const workspace = new EpisodeWorkspace(slow as unknown as Session, terms);
  await expect(workspace.call('bash', { command: 'ls' }, Date.now() + 55_000)).rejects.toThrow('The sandbox failed');
});
