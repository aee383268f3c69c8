import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';

/** The path of a file that confined code has written, once that code has ended. A link could name any of the author's files. */
export function writtenFile(dir: string, name: string): string {
  const path = join(dir, name);
  if (lstatSync(path, { throwIfNoEntry: false })?.isFile()) return path;
  throw new TrainplaneError(
    'failed',
    `The source's code exited or interfered before ${name} was written. Run it in its own framework to see why.`,
  );
}
