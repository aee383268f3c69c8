import { LRUCache } from 'lru-cache';
import type { ServedEnvironment } from '../../contract/job-spec.ts';
import { parseJson } from '../../contract/json.ts';
import type { Task } from '../../contract/task.ts';
import { bundleTaskFile } from '../../environments/bundle.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { archivePath } from '../archives/paths.ts';
import { linesInArchive } from './tasks.ts';

/** Every run of a sweep asks for the same ones, and an archive can take a minute to read. */
const idsByArchive = new LRUCache<string, string[]>({ maxSize: 2_000_000, sizeCalculation: (ids) => ids.length + 1 });

/** In the order of the split. */
export async function trainingTaskIds(home: HomeLayout, { archive_digest }: ServedEnvironment): Promise<string[]> {
  const known = idsByArchive.get(archive_digest);
  if (known) return known;
  const ids: string[] = [];
  for await (const line of linesInArchive(archivePath(home, archive_digest), bundleTaskFile('train')))
    ids.push((parseJson(line) as Task).id);
  idsByArchive.set(archive_digest, ids);
  return ids;
}
