import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { packFiles } from '../../archives/archive.ts';
import { FILTER_TALLY } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PUSH_BYTES } from '../../contract/limits.ts';
import { formatReference } from '../../contract/reference.ts';
import { writeJsonFile } from '../../files/json-file.ts';
import { filterFile } from '../../tasks/fingerprints/index.ts';
import { printsFile, printsKey } from '../archives/prints.ts';
import { type Incoming, withUpload } from '../archives/upload.ts';
import type { ArtifactRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';

/** It is done here so that the fingerprints, against which guesses could be tried unseen, never leave the server. */
export function filterUpload(
  { home }: Services,
  environment: ArtifactRow,
  incoming: Incoming,
  send: (archive: Readable) => unknown,
): Promise<void> {
  const prints = printsFile(home, printsKey(environment.digest, 'eval'));
  if (!existsSync(prints))
    throw new TrainplaneError(
      'split_not_declared',
      `${formatReference(environment)} has no eval tasks here, so there is nothing to filter out.`,
    );
  const maxBytes = MAX_PUSH_BYTES.dataset;
  return withUpload(incoming, { parent: home.incoming, maxBytes }, async ({ dir, workDir, files }) => {
    const [file, another] = files;
    if (!file || another) throw new TrainplaneError('invalid_input', 'Send one file at a time.');
    const out = join(workDir, 'out');
    await mkdir(out);
    const tally = await filterFile(join(dir, file.path), join(out, 'copy'), prints).catch((error) => {
      if (error instanceof TrainplaneError)
        error.message = error.message.replaceAll(join(dir, file.path), basename(file.path));
      throw error;
    });
    writeJsonFile(join(out, FILTER_TALLY), tally);
    await send(packFiles(out, ['copy', FILTER_TALLY]));
  });
}
