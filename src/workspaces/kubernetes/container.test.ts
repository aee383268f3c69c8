import { PassThrough } from 'node:stream';
import { afterEach, expect, test, vi } from 'vitest';
import { WorkspaceOutage } from '../errors.ts';
import type { Agent, Ending } from '../provider.ts';
import { type Origin, PodContainer } from './container.ts';
import { NO_LAYER } from './files/layer.ts';
import { SMALL_POD } from './image.ts';
import { Pod, type Task } from './pods/pod.ts';

const DIGEST = `sha256:${'0'.repeat(64)}`;
const KEPT = { entries: [], removed: [{ path: '/a', kind: 'file' as const }] };

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** Its tasks succeed, but for the agent, which does as `bash` says, and the listing of changes, which never ends. */
function containerWith(bash: 'starts' | 'fails' | 'hangs', kept = NO_LAYER) {
  const begin = async ({ isLimited, filter }: Task): Promise<Agent> => {
    const [stdin, stdout, stderr] = [new PassThrough().resume(), new PassThrough(), new PassThrough()];
    const ended = new Promise<Ending>((resolve) => stdin.once('close', () => resolve({ cause: 'exit' })));
    const kill = () => {
      for (const stream of [stdout, stderr]) stream.end();
      stdin.destroy();
    };
    if (isLimited && bash === 'starts') stdout.write('+');
    else if (isLimited && bash === 'fails') kill();
    else if (!isLimited && !filter?.includes('awk')) stderr.write('\nstatus 0', kill);
    return { stdin, stdout, stderr, ended, kill };
  };
  vi.spyOn(Pod, 'open').mockResolvedValue({ begin, imageId: DIGEST, close: async () => {} } as unknown as Pod);
  const origin = {
    cluster: { closing: new AbortController().signal },
    site: { scratchDir: '/absent', onNotice: () => {} },
    image: { base: { name: 'image', digest: DIGEST, env: {} }, workdir: '/workspace', layer: NO_LAYER },
  };
  return PodContainer.create(origin as unknown as Origin, SMALL_POD, kept);
}

test("a grader's bash that is slow to start is an outage, and one that the kept changes broke is not", async () => {
  expect(await (await containerWith('fails', KEPT)).start()).toBeUndefined();
  const slow = await containerWith('hangs', KEPT);
  const soon = AbortSignal.timeout(10);
  vi.spyOn(AbortSignal, 'timeout').mockReturnValue(soon);
  await expect(slow.start()).rejects.toThrow(WorkspaceOutage);
});

test('a copy that runs out of time is an outage, and not a workspace without changes', async () => {
  const container = await containerWith('starts');
  await container.start();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const outcome = container.snapshot().catch((error) => error);
  await vi.waitUntil(() => vi.getTimerCount() > 0);
  await vi.runAllTimersAsync();
  expect(await outcome).toBeInstanceOf(WorkspaceOutage);
});
