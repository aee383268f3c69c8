import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { shapeProblem } from '../../contract/json-shape.ts';
import { MAX_YAML_BYTES, MIB } from '../../contract/limits.ts';
import { MANIFEST_FILE } from '../../contract/manifest.ts';
import { EXPORTED_FACTS, type Facts, factsSchema } from './layout.ts';

/** They come with an upload and are stored with the manifest, so they have a manifest's limits. */
export function readFacts(dir: string): Facts {
  const path = join(dir, EXPORTED_FACTS);
  const notExported = invalid(
    `${MANIFEST_FILE} has a source, whose tasks have not been exported. Publish the folder with "tp env push".`,
  );
  const file = statSync(path, { throwIfNoEntry: false });
  if (!file?.isFile()) throw notExported;
  const tooLarge = file.size > MAX_YAML_BYTES && `takes over ${MAX_YAML_BYTES / MIB} MiB. Shorten them.`;
  const text = tooLarge ? '' : readFileSync(path, 'utf8');
  const problem = tooLarge || shapeProblem(text);
  if (problem) throw invalid(`What the source says of its tools and its system message ${problem}`);
  try {
    return factsSchema.parse(JSON.parse(text));
  } catch {
    throw notExported;
  }
}

const invalid = (message: string) => new TrainplaneError('invalid_input', message);
