import { existsSync, statSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { unpackArchive } from '../../archives/archive.ts';
import { FILTER_TALLY } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { saveStream } from '../../files/digest.ts';
import { readJsonFile } from '../../files/json-file.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import { type Filtered, filteredName } from '../../tasks/fingerprints/index.ts';
import { api } from '../connection/connection.ts';
import { upload } from '../connection/upload.ts';
import { count } from '../output/layout.ts';
import type { CommandResult } from '../output/result.ts';

export async function filterCopy(ref: string, file: string, flags: { output?: string }): Promise<CommandResult> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile())
    throw new TrainplaneError(
      'not_found',
      `${file} is not a file. Run this in the folder that you pushed, or in the project's root.`,
    );
  const output = flags.output ?? filteredName(file).replace(/(\.[^./]+)?(\.gz)?$/i, '.filtered$&');
  if (!flags.output && existsSync(output))
    throw new TrainplaneError('already_exists', `${output} exists. Remove it, or name another with --output.`);
  if (filteredName(output) !== output)
    throw new TrainplaneError(
      'usage',
      `The copy of a Parquet or Arrow file is JSON Lines. Name it ${filteredName(output)}.`,
    );

  const client = await api();
  const files = [{ path: basename(file), size: stats.size }];
  const reply = await upload(dirname(file), files, (digest, archive) => client.filter({ ref, digest }, archive));
  const tally = await withTemporaryFolder(dirname(resolve(output)), async (dir) => {
    await saveStream(reply, join(dir, 'reply'));
    await unpackArchive(join(dir, 'reply'), join(dir, 'files'));
    await rename(join(dir, 'files', 'copy'), output);
    return readJsonFile<Filtered>(join(dir, 'files', FILTER_TALLY)) as Filtered;
  });
  return {
    json: { file: output, ...tally },
    text: `Wrote ${output}: ${count(tally.kept, 'row')} kept, ${tally.removed} removed.`,
  };
}
