import { readFileSync, statSync } from 'node:fs';
import { errnoOf, TrainplaneError } from '../../contract/errors.ts';
import { MAX_YAML_BYTES } from '../../contract/limits.ts';
import { YAML_TOO_LARGE } from './shape.ts';

/** Undefined if there is no such file. One that is over the limit is refused unread. `name` is how messages call it. */
export function readYamlBytes(path: string, name = path): Buffer | undefined {
  try {
    if (statSync(path).size <= MAX_YAML_BYTES) return readFileSync(path);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes(errnoOf(error) ?? '')) return undefined;
    throw error;
  }
  throw new TrainplaneError('too_large', `${name}: ${YAML_TOO_LARGE}`);
}
