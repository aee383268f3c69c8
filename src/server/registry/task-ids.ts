import { LRUCache } from 'lru-cache';
import type { ServedEnvironment } from '../../contract/job-spec.ts';
import { parseJson } from '../../contract/json.ts';
import type { Task } from '../../contract/task.ts';
import { bundleTaskFile } from '../../environments/bundle.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { archivePath } from '../archives/paths.ts';
import { linesInArchive } from './tasks.ts';

/** Every run of a sweep asks for the same ones, and an archive can take a minute to read. */
const byArchive = new LRUCache<string, Map<string, number>>({
  maxSize: 1_000_000,
  sizeCalculation: ({ size }) => size + 1,
});

/** Each training task's index by its id, in the order of the split. */
export async function trainingTaskIds(
  home: HomeLayout,
  { archive_digest }: ServedEnvironment,
): Promise<ReadonlyMap<string, number>> {
  const known = byArchive.get(archive_digest);
  if (known) return known;
  const indexes = new Map<string, number>();
  for await (const line of linesInArchive(archivePath(home, archive_digest), bundleTaskFile('train')))
    indexes.set((parseJson(line) as Task).id, indexes.size);
  byArchive.set(archive_digest, indexes);
  return indexes;
}
