import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { jsonl } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { episodeServerPid, killRunner, uniqueSleep } from '../support/machine/processes.ts';
import { AGENT } from '../support/workspaces/agent.ts';
import { buildShellImage } from '../support/workspaces/shell-image.ts';

describe.skipIf(await lacks('bubblewrap', "the system's python3"))('a job with workspaces', () => {
  const site = Deployment.forSuite();
  const agent = site.experiment('node agent.mjs', { 'agent.mjs': AGENT });
  const job = (verb: string, name: string, command = 'true') => [
    verb,
    agent,
    '--environment',
    name,
    '--env-var',
    `COMMAND=${command}`,
  ];
  let image: string;

  beforeAll(async () => {
    image = buildShellImage(site.dir);
    const held = { 'eval.jsonl': jsonl([{ prompt: 'What is 888 + 7000?', answer: 7888, image }]) };
    await site.pushEnvironment({ workspace: { setup: 'echo prepared >/workspace/note' } }, held);
    await site.pushEnvironment({ name: 'online', workspace: { network: true } });
  });

  test('is refused without a sandbox of our own, an allowed image or leave to use the network', async () => {
    const refusal = async (settings: object, words: string[]) => {
      site.configure(settings);
      const { code, message } = await site.refusal(words);
      return `${code}: ${message}`;
    };
    expect(await refusal({}, job('submit', 'sums'))).toMatch(/^sandbox_unavailable: .*set TUNEPLANE_SANDBOX_IMAGE/);
    expect(await refusal({ sandbox_fusion_url: 'http://127.0.0.1:9' }, job('submit', 'sums'))).toContain(
      'cannot keep one',
    );
    expect(await refusal({ sandbox_image: 'host' }, job('submit', 'online'))).toContain('workspace_network: true');
    expect(await refusal({ sandbox_image: 'host', allowed_images: ['*'] }, job('eval', 'sums'))).toContain(
      `does not allow: ${image}.`,
    );
    // A workspace never runs with less than it promises, so a machine that cannot mount one refuses the job.
    const bwrap = join(
      site.folder({ bwrap: '#!/bin/sh\ncase "$*" in *--as-pid-1*) echo broken >&2; exit 1; esac; exec bwrap "$@"' }),
      'bwrap',
    );
    expect(await refusal({ sandbox_image: 'host', bwrap }, job('submit', 'sums'))).toContain(
      'cannot have its workspaces',
    );
    expect(JSON.stringify(await site.api().artifact('environment', 'sums'))).not.toContain(image);
  });

  test('prepares its image once, records its digest, and keeps the diff', async () => {
    site.configure({ sandbox_image: 'host', allowed_images: [`${site.dir}/*`] });
    const words = job('eval', 'sums', 'cat note; echo more >>note; env');
    const [first, second] = [await site.run(words), await site.run(words)];
    expect(first.log).toMatch(/workspace: running setup\n.*\nprepared\n/s);
    expect(first.log).not.toMatch(/^(TUNEPLANE|NRL)_/m);
    expect(second.log).not.toContain('running setup');
    expect(second.report).toMatchObject({
      score: 1,
      images: [{ name: image, digest: expect.stringMatching(/^sha256:/) }],
    });
    expect((await site.tp(`job samples ${second.run_id}`)).stdout).toMatch(/cat note.*\+\+\+ b\/note.*\+more/s);
  });

  test.for([
    ['a stop', (runId: string) => site.api().stop(runId)],
    ['its runner is killed', killRunner],
    ['its episode server is killed', (runId: string) => process.kill(episodeServerPid(site, runId), 'SIGKILL')],
  ] as const)('leaves nothing after %s', async ([, end]) => {
    const dir = join(site.dir, 'local-disk');
    site.configure({ sandbox_image: 'host', workspaces: { kind: 'bubblewrap', dir } });
    const sleep = uniqueSleep();
    const runId = await site.start(job('submit', 'sums', `setsid ${sleep.command} & ${sleep.command}`));
    await expect.poll(sleep.count).toBe(2);
    expect(readdirSync(join(dir, 'runs'))).toHaveLength(1);
    await end(runId);
    expect((await site.ended(runId)).episodes.scored).toBe(0);
    await expect.poll(() => [sleep.count(), readdirSync(join(dir, 'runs'))]).toEqual([0, []]);
  });
});
