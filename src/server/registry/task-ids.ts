import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { TrainplaneError } from '../../contract/errors.ts';
import type { ServedEnvironment } from '../../contract/job-spec.ts';
import { parseJson } from '../../contract/json.ts';
import type { Task } from '../../contract/task.ts';
import { bundleTaskFile } from '../../environments/bundle.ts';
import { buildOnce } from '../../files/build-once.ts';
import { hexOf } from '../../files/digest.ts';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { archivePath } from '../archives/paths.ts';
import { linesInArchive } from './tasks.ts';

const KEPT_FILE = 'ids.json';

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
  const ids =
    readJsonFile<string[]>(join(keptDir(home, archive_digest), KEPT_FILE)) ?? (await idsIn(home, archive_digest));
  const indexes = new Map(ids.map((id, index) => [id, index]));
  byArchive.set(archive_digest, indexes);
  return indexes;
}

/** For a train split whose archive is about to go. A run that was given some of its tasks knows them only by index. */
export async function keepTaskIds(home: HomeLayout, archiveDigest: string): Promise<void> {
  await buildOnce(keptDir(home, archiveDigest), async (dir) =>
    writeJsonFile(join(dir, KEPT_FILE), await idsIn(home, archiveDigest)),
  );
}

async function idsIn(home: HomeLayout, archiveDigest: string): Promise<string[]> {
  const archive = archivePath(home, archiveDigest);
  if (!existsSync(archive))
    throw new TrainplaneError(
      'not_found',
      "The server no longer has this environment's tasks, so it cannot list them.",
    );
  const ids: string[] = [];
  for await (const line of linesInArchive(archive, bundleTaskFile('train'))) ids.push((parseJson(line) as Task).id);
  return ids;
}

function keptDir(home: HomeLayout, archiveDigest: string): string {
  return join(home.prints, `${hexOf(archiveDigest)}-task-ids`);
}
