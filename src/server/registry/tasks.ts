import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { Parser } from 'tar';
import type { Pushed, TaskPage, TaskPreview, TaskQuery } from '../../contract/api/registry.ts';
import { parseJson } from '../../contract/json.ts';
import { SPLITS } from '../../contract/operation.ts';
import { formatReference } from '../../contract/reference.ts';
import { publicTask, type Task } from '../../contract/task.ts';
import { bundleTaskFile } from '../../environments/bundle.ts';
import { actsFor } from '../accounts/groups.ts';
import { HeldOutRefusal } from '../accounts/refusals.ts';
import { archivePath } from '../archives/paths.ts';
import type { Services } from '../services/services.ts';
import { detailsOf, pin, resolveArtifact } from './artifacts.ts';

/** Others get the train split as a policy would: ids and prompts. Answers and the eval split are the owner's alone. */
export async function listTasks(
  { db, home }: Services,
  user: string,
  { ref, split, offset, limit }: TaskQuery,
): Promise<TaskPage> {
  const environment = await resolveArtifact(db, user, 'environment', ref);
  const isOwner = await actsFor(db, user, environment.owner);
  if (split === 'eval' && !isOwner) {
    throw new HeldOutRefusal(
      `${environment.owner}/${environment.name}`,
      `The eval tasks of ${formatReference(environment)} are held out. Only ${environment.owner} can list them.`,
    );
  }
  const page: TaskPage = { total: detailsOf(environment).splits?.[split] ?? 0, tasks: [] };
  if (offset >= page.total) return page;

  let index = 0;
  const bundle = archivePath(home, pin(environment, split).archive_digest);
  for await (const line of linesInArchive(bundle, bundleTaskFile(split))) {
    if (index >= offset) {
      const { id, prompt, ...columns } = parseJson(line) as Task;
      page.tasks.push({ index, id, prompt, columns: isOwner ? columns : undefined });
    }
    if (++index >= offset + limit) break;
  }
  return page;
}

/** For the owner, who has just pushed it. It is read from what is stored, and is a training task if there are any. */
export async function previewOf(services: Services, { owner, ref, splits }: Pushed): Promise<TaskPreview | undefined> {
  const split = SPLITS.find((one) => splits?.[one]);
  if (!split) return undefined;
  const [task] = (await listTasks(services, owner, { ref, split, offset: 0, limit: 1 })).tasks;
  return task && { split, ...publicTask(task) };
}

/** It unpacks nothing, and reads no further than its caller does. */
export async function* linesInArchive(archive: string, file: string): AsyncGenerator<string> {
  const content = new PassThrough();
  const parser = new Parser({
    strict: true,
    maxDecompressionRatio: Number.POSITIVE_INFINITY,
    filter: (path) => path === `./${file}`,
    onReadEntry: (entry) => entry.pipe(content),
  });
  const source = createReadStream(archive).on('error', (error) => content.destroy(error));
  parser.on('error', (error) => content.destroy(error)).on('end', () => content.writableEnded || content.end());
  source.pipe(parser);
  try {
    yield* createInterface({ input: content });
  } finally {
    source.destroy();
  }
}
