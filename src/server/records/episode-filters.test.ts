import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { episodeQuery } from '../../contract/api/runs.ts';
import { migrate } from '../db/migrate.ts';
import { openSqlite } from '../db/sqlite.ts';
import { episodePage } from './episode-filters.ts';

test.for([
  [{ task_id: 'a' }, 'episodes_by_task_id'],
  [{ task_id: 'a', status: 'scored', newest_first: 'true' }, 'episodes_by_task_id'],
  [{ task_index: 1 }, 'episodes_by_task_index'],
  [{ task_index: 1, status: 'scored' }, 'episodes_by_task_index'],
  [{ task_index: 1, min_reward: 1, max_reward: 1 }, 'episodes_by_task_index'],
  [{ min_reward: 1, max_reward: 1 }, 'episodes_by_reward'],
  [{ environment: 'a/b@1' }, 'episodes_by_environment'],
  [{ min_reward: 1 }, 'episodes_by_reward'],
  [{ max_reward: 0, newest_first: 'true' }, 'episodes_by_reward'],
] as const)('SQLite answers the filter %j from %s, and sorts nothing', async ([filters, index]) => {
  const db = openSqlite(join(folderOf(), 'test.db'));
  onTestFinished(() => db.destroy());
  await migrate(db);
  const page = (await episodePage(db, 'run', episodeQuery.parse(filters))).selectAll();
  const steps = await page.explain<{ detail: string }>(undefined, sql`query plan`);
  const plan = steps.map(({ detail }) => detail).join('\n');
  expect(plan).toMatch(new RegExp(`INDEX ${index} \\(run_id=\\? AND `));
  expect(plan).not.toContain('TEMP B-TREE');
});
