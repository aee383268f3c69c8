// What stored episodes take, and the ways of reading them back.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { beforeAll, describe, expect, test } from 'vitest';
import { bytesOf, realExchanges } from '../../../bench/replies.ts';
import type { EpisodeQuery } from '../../../src/contract/api/runs.ts';
import type { EpisodeRecord } from '../../../src/contract/episode.ts';
import { MIB } from '../../../src/contract/limits.ts';
import { isPostgres } from '../../../src/server/db/open.ts';
import { bytesOnDisk, withDatabase } from '../../support/deployment/database.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { type LiveRun, replying, startRun } from '../../support/episodes/live-run.ts';

const site = Deployment.forSuite({ monitor_interval: '1h' });
const noise = (characters: number) => randomBytes(characters / 2).toString('hex');
const seqsOf = (rows: { seq: number }[]) => rows.map(({ seq }) => seq);

beforeAll(() => site.pushEnvironment());

describe('stored size', () => {
  const exchanges = realExchanges(4096);
  const episodes = exchanges.map(({ prompt, reply }, task_index) => ({ prompt, task_index, ...replying(reply) }));

  const storedBytes = () =>
    withDatabase(site, async (db) => {
      const size = isPostgres(db)
        ? sql`select pg_total_relation_size('episodes') + pg_total_relation_size('episode_blocks') as bytes`
        : sql`select page_count * page_size as bytes from pragma_page_count, pragma_page_size`;
      return ((await size.execute(db)).rows[0] as { bytes: number }).bytes;
    });

  test.for([
    ['in steps', 64],
    ['one at a time', 1],
  ] as const)('is at most 0.6 of prompt and reply, for real replies of 4 KB that come %s', async ([, atOnce]) => {
    const run = await startRun(site, 'submit --environment sums');
    // The first rows of a table cost its first pages.
    await run.sendEpisodes(replying(noise(200_000)));
    const before = await storedBytes();
    for (let start = 0; start < episodes.length; start += atOnce) {
      await run.sendEpisodes(...episodes.slice(start, start + atOnce));
      // A small last block is written again and again. Autovacuum would reuse its old copies, but only after a minute.
      if (site.env.TUNEPLANE_DATABASE_URL && start % 8 === 0)
        await withDatabase(site, (db) => sql`vacuum episode_blocks`.execute(db));
    }
    expect(episodes.length).toBeGreaterThan(100);
    expect(((await storedBytes()) - before) / bytesOf(exchanges)).toBeLessThanOrEqual(0.6);
    expect(await site.api().episodes(run.id, { after: 1 })).toMatchObject(episodes);
  });
});

describe('a run with small and large episodes', () => {
  const LONG_ID = noise(6000);
  const sent: Partial<EpisodeRecord>[] = [
    { prompt: 'é\0😀', ...replying('a\0\uD800\u2028'), task_id: `${LONG_ID}a`, reward: 0.5, train_step: 3, group: 7 },
    { prompt: [{ role: 'user', content: `${'p'.repeat(199)}😀 and more` }], ...replying(noise(3 * MIB)), reward: 0 },
    { status: 'faulted', reward: null, fault: { source: 'verifier', message: 'It fell.', detail: 'It was 7111.' } },
    { ...replying(noise(3 * MIB)), task_id: `${LONG_ID}b`, task_index: 2, undecided: true, reward: -1 },
    { prompt: 'Last', task_index: 2 },
  ];
  let run: LiveRun;
  const read = (query: Partial<EpisodeQuery>) => site.api().episodes(run.id, query);

  beforeAll(async () => {
    run = await startRun(site, 'submit --environment sums');
    await run.sendEpisodes(...sent.slice(0, 3));
    await run.sendEpisodes(...sent.slice(3));
  });

  test('gives each back whole, in either order', async () => {
    expect(await read({})).toMatchObject(sent);
    expect(await read({ newest_first: true })).toMatchObject(sent.toReversed());
  });

  test('ends a page at max_bytes, but never before its first episode', async () => {
    expect(seqsOf(await read({ max_bytes: MIB }))).toEqual([1]);
    expect(seqsOf(await read({ max_bytes: MIB, after: 1 }))).toEqual([2]);
    expect(seqsOf(await read({ max_bytes: 8 * MIB, newest_first: true }))).toEqual([5, 4, 3]);
    await expect(read({ max_bytes: 0 })).rejects.toThrow('max_bytes');
  });

  test('is printed and exported whole, although its pages are cut short', async () => {
    const all = await read({});
    expect(await site.json(`job samples ${run.id}`)).toEqual(all);
    expect(seqsOf(await site.json(`job samples ${run.id} -n 4`))).toEqual([1, 2, 3, 4]);
    expect(await site.json(`job samples ${run.id} --reward 9`)).toEqual([]);
    expect(await site.json(`job samples ${run.id} -o all.jsonl`)).toEqual({ file: 'all.jsonl', samples: 5 });
    const lines = readFileSync(join(site.project, 'all.jsonl'), 'utf8').trimEnd().split('\n');
    expect(lines.map((line) => JSON.parse(line))).toEqual(all);
  });

  test('has summaries, which show no rollout and need the same access', async () => {
    const summaries = await site.api().episodeSummaries(run.id, {});
    expect(summaries).toMatchObject([
      { seq: 1, status: 'scored', reward: 0.5, train_step: 3, group: 7, prompt_preview: 'é\0😀' },
      { seq: 2, reward: 0, prompt_preview: 'p'.repeat(199) },
      { seq: 3, status: 'faulted', reward: null, fault: { source: 'verifier' }, prompt_preview: '' },
      { seq: 4, task_index: 2, undecided: true },
      { seq: 5, prompt_preview: 'Last' },
    ]);
    expect(summaries[2]?.fault).toEqual({ source: 'verifier' });
    expect(JSON.stringify(summaries).length).toBeLessThan(2 * LONG_ID.length + 2000);

    site.tokens.bob = (await site.api().addUser('bob')).token;
    await site.api().share({ kind: 'run', ref: run.id, add: ['bob'], remove: [] });
    await expect(site.api('bob').episodeSummaries(run.id, {})).rejects.toThrow('Ask them to share it');
  });

  test.for([
    ['a long task id', { task_id: `${LONG_ID}b` }, [4]],
    ["a task's index", { task_index: 2 }, [4, 5]],
    ['one reward', { min_reward: 0.5, max_reward: 0.5 }, [1]],
    ['a least reward', { min_reward: 0 }, [1, 2, 5]],
    ['a greatest reward', { max_reward: 0.25, newest_first: true }, [4, 2]],
    ['an empty range', { min_reward: 1, max_reward: 0 }, []],
  ] as const)('is filtered by %s', async ([, filter, seqs]) => {
    expect(seqsOf(await site.api().episodeSummaries(run.id, filter))).toEqual(seqs);
  });

  test('leaves no record when it is deleted, and on SQLite gives its space back', async () => {
    await run.stop();
    const isSqlite = !site.env.TUNEPLANE_DATABASE_URL;
    if (isSqlite) expect(bytesOnDisk(site.home.database)).toBeGreaterThan(6 * MIB);
    await site.api().deleteRun(run.id);
    if (isSqlite) expect(bytesOnDisk(site.home.database)).toBeLessThan(3 * MIB);
    for (const table of ['episodes', 'episode_blocks', 'log_chunks', 'series_buckets'] as const) {
      const rows = withDatabase(site, (db) => db.selectFrom(table).selectAll().where('run_id', '=', run.id).execute());
      expect(await rows).toEqual([]);
    }
  });
});

test('a range of rewards that most episodes are in is paged like any other', async () => {
  const run = await startRun(site, 'submit --environment sums');
  await run.sendEpisodes(...Array.from({ length: 12_000 }, (_, index) => ({ reward: (index % 10) / 10 })));
  const page = await site.api().episodes(run.id, { min_reward: 0.05, after: 9, limit: 3 });
  expect(seqsOf(page)).toEqual([10, 12, 13]);
});
