import { createWriteStream } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { TrainplaneError } from '../../contract/errors.ts';
import { MANIFEST_FILE } from '../../contract/manifest.ts';
import { SPLITS, type Split } from '../../contract/operation.ts';
import { readLines } from '../../files/lines.ts';
import { readTasks } from '../../tasks/read-tasks.ts';
import { declarationOf } from './declaration.ts';
import { exportedTaskFile, type Facts } from './layout.ts';

/**
 * An author cannot edit a source's tasks, so the copies of eval tasks can be dropped for them. They go from the train
 * split, which keeps the benchmark whole. Gives a warning that says how many went.
 */
export async function dropCopies(dir: string, facts: Facts, mayDrop: boolean): Promise<string[]> {
  const declaration = declarationOf([...SPLITS], facts);
  const read = (split: Split) => readTasks(join(dir, exportedTaskFile(split)), `the ${split} split`, declaration);
  const heldOut = new Set<string>();
  for await (const { identity } of read('eval')) heldOut.add(identity);
  const copies = new Set<number>();
  let total = 0;
  for await (const { identity, line } of read('train')) {
    if (heldOut.has(identity)) copies.add(line);
    total += 1;
  }
  if (copies.size === 0) return [];
  const overlap = `${copies.size} of the source's ${total} training tasks are also eval tasks`;
  if (copies.size === total)
    throw new TrainplaneError(
      'split_overlap',
      `All of the source's training tasks are also eval tasks, so nothing would be held out. In ${MANIFEST_FILE}, ` +
        'give "source.train" and "source.eval" different tasks, or remove one of the two.',
    );
  if (!mayDrop)
    throw new TrainplaneError(
      'split_overlap',
      `${overlap}, so those would not be held out. To drop them from the train split, add "drop_overlap: true" under "source" in ${MANIFEST_FILE}.`,
    );
  await removeLines(join(dir, exportedTaskFile('train')), copies);
  return [`${overlap}, and were dropped from the train split.`];
}

async function removeLines(file: string, numbers: Set<number>): Promise<void> {
  await pipeline(
    async function* () {
      let number = 0;
      for await (const line of readLines(file)) if (!numbers.has(++number)) yield `${line}\n`;
    },
    createWriteStream(`${file}.kept`),
  );
  await rename(`${file}.kept`, file);
}
