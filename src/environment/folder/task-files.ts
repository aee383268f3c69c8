import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { stringifyJsonAsWritten } from '../../contract/json.ts';
import { SPLITS, type Split } from '../../contract/operation.ts';
import { SplitOverlap } from '../../tasks/overlap/split-overlap.ts';
import { readTasks } from '../../tasks/read-tasks.ts';
import { bundleTaskFile } from './layout.ts';
import { Oddities } from './oddities.ts';
import type { EnvironmentFolder } from './read-folder.ts';

export interface TaskSummary {
  splits: Partial<Record<Split, number>>;
  warnings: string[];
}

/** Writes each declared split's task file into `bundleDir`. A task that is in both splits is refused. */
export async function writeTaskFiles({ dir, manifest }: EnvironmentFolder, bundleDir: string): Promise<TaskSummary> {
  const { tasks } = manifest;
  const splits: TaskSummary['splits'] = {};
  if (!tasks) return { splits, warnings: [] };
  const oddities = new Oddities();
  const overlap = new SplitOverlap(tasks);

  for (const split of SPLITS) {
    const file = tasks[split];
    if (!file) continue;
    await pipeline(
      async function* () {
        for await (const read of readTasks(join(dir, file), file, tasks, oddities.note)) {
          const isNew = overlap.add(split, read);
          if (!isNew) oddities.note('an earlier task of the split is repeated, and both are kept', read.place);
          oddities.inspect(read.task, read.place, manifest);
          splits[split] = (splits[split] ?? 0) + 1;
          yield `${stringifyJsonAsWritten(read.task)}\n`;
        }
      },
      createWriteStream(join(bundleDir, bundleTaskFile(split)), { highWaterMark: 2 ** 18 }),
    );
  }
  return { splits, warnings: [...oddities.warnings(), ...(await overlap.judge())] };
}
