// Every way of storing and reading a run of 550 MB stays under 400 MB of the server's memory.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createWriteStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { afterEach, beforeAll, describe, expect, inject, test } from 'vitest';
import { Transport } from '../../src/client/transport.ts';
import { MAX_RECORD_BYTES, MIB } from '../../src/contract/limits.ts';
import { readLines } from '../../src/files/lines.ts';
import { RECORD_PLACE, withRecords } from '../../src/server/records/episode-rows.ts';
import { bytesOnDisk, withDatabase } from '../support/deployment/database.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { startRun } from '../support/episodes/live-run.ts';
import { fixture } from '../support/files.ts';
import { peakMibOf, withHeapOf } from '../support/machine/memory.ts';

const EPISODES = 110;
const BYTES = EPISODES * 50 * 100_000;
const MOST_MIB = 400e6 / MIB;
const SMALL_HEAP = { env: withHeapOf(192) };

const site = Deployment.forSuite();

async function bytesOfPage(runId: string): Promise<number> {
  const http = new Transport(() => ({ url: site.address.url, token: site.tokenOf() }));
  let bytes = 0;
  for await (const chunk of await http.stream('GET', `/api/runs/${runId}/episodes`)) bytes += chunk.length;
  return bytes;
}

async function expectExport(runId: string): Promise<void> {
  expect(await site.json(`job samples ${runId} -o all.jsonl`, SMALL_HEAP)).toMatchObject({ samples: EPISODES });
  let seq = 0;
  for await (const line of readLines(join(site.project, 'all.jsonl'))) {
    const { steps, ...episode } = JSON.parse(line);
    expect([episode.seq, steps.length, steps[49].result.length]).toEqual([++seq, 51, 100_000]);
  }
  expect(seq).toBe(EPISODES);
}

beforeAll(() =>
  site.pushEnvironment(
    { tools: 'plugin/tools.mjs:Tools', max_steps: 60 },
    { 'plugin/tools.mjs': fixture('plugins/large-results.mjs') },
  ),
);

// Each test gets a new server, whose peak is then its own.
afterEach(async ({ task }) => {
  const peakMib = peakMibOf(site.address.pid);
  console.log(`${task.name}: the server peaked at ${Math.round(peakMib)} MiB`);
  await site.json('server stop');
  await site.json('server start');
  expect(peakMib).toBeLessThan(MOST_MIB);
});

describe('110 episodes of 50 tool results of 100 KB', () => {
  let runId: string;

  test('are stored', async () => {
    // The two tasks want 56 attempts each, so the evaluation is left to be completed.
    const experiment = site.experiment(`node job.mjs ${EPISODES} 50`, {
      'job.mjs': fixture('jobs/large-episodes.mjs'),
    });
    const run = await site.run(`eval ${experiment} --environment sums --samples 56`);
    expect(run.episodes.scored).toBe(EPISODES);
    runId = run.run_id;
  });

  test('are exported', () => expectExport(runId));

  test('are printed as one JSON list', async () => {
    const [command, file] = [site.spawn(`job samples ${runId} -n 0 --json`, SMALL_HEAP), join(site.dir, 'all.json')];
    const [[code]] = await Promise.all([once(command, 'close'), pipeline(command.stdout, createWriteStream(file))]);
    expect(code).toBe(0);
    expect(statSync(file).size).toBeGreaterThan(BYTES);
  });

  test('are sent as one page, to three readers at once', async () => {
    for (const bytes of await Promise.all([runId, runId, runId].map(bytesOfPage))) expect(bytes).toBeGreaterThan(BYTES);
  });

  test('are scored again, and carried into a run that resumes theirs', async () => {
    expect((await site.run(`job rescore ${runId}`)).episodes.scored).toBe(EPISODES);
    expect((await site.run(`job resume ${runId}`)).report).toMatchObject({ missing: 0 });
  });

  test('are read and backed up from the rows in which 0.2.0 kept them', async () => {
    await site.json('server stop');
    await withDatabase(site, async (db) => {
      const places = await db.selectFrom('episodes').select(RECORD_PLACE).where('run_id', '=', runId).execute();
      for await (const portion of withRecords(db, runId, places)) {
        for (const { seq, record } of portion) {
          const asOld = { record: String(record), record_start: null, record_bytes: null, prompt_preview: null };
          await db
            .updateTable('episodes')
            .set(asOld)
            .where((row) => row.and({ run_id: runId, seq }))
            .execute();
        }
      }
    });
    await site.json('server start');
    await expectExport(runId);
    expect(await bytesOfPage(runId)).toBeGreaterThan(BYTES);
    expect(await site.api().episodeSummaries(runId, {})).toHaveLength(EPISODES);
    expect((await site.json('server backup', SMALL_HEAP)).rows).toBeGreaterThan(3 * EPISODES);
  });

  test('give their space back', { skip: Boolean(inject('postgresDir')) }, async () => {
    expect(bytesOnDisk(site.home.database)).toBeGreaterThan(BYTES);
    for (const { run_id } of await site.api().runs({})) await site.api().deleteRun(run_id);
    await expect.poll(() => bytesOnDisk(site.home.database)).toBeLessThan(2 * MIB);
  });
});

describe('episodes of the greatest size', () => {
  const calls = Math.floor(MAX_RECORD_BYTES / 101_000);
  // The allocator keeps some of what each episode frees, so the peak comes only after several.
  const episodes = 10;
  let runId: string;

  test('are stored', async () => {
    const run = await startRun(site, 'submit --environment sums');
    // One character beyond Latin-1 doubles the memory of a string.
    const result = `→${randomBytes(50_000).toString('hex')}`;
    const steps = Array(calls).fill({ type: 'call_tool', tool_name: 'read', arguments: {}, result });
    for (let episode = 0; episode < episodes; episode++) await run.sendEpisodes({ steps });
    expect((await run.stop()).episodes.scored).toBe(episodes);
    runId = run.id;
  });

  test('are sent as one page', async () => {
    expect(await bytesOfPage(runId)).toBeGreaterThan(episodes * calls * 100_000);
  });
});
