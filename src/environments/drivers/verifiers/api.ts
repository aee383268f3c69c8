// verifiers has two APIs, and no release runs both of them as they are now. The code says which it was written for.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';

/** The adapter changes internals of exactly these releases. 0.3.1 is the last that has `load_environment`. */
export const RELEASES = { legacy: '0.3.1', v1: '0.4.0' };

const NOT_ITS_CODE = /^(\.|(__pycache__|node_modules|venv|tests?|build|outputs)$)/;
const LOADER = /^(def load_environment\b|load_environment *=)/m;
const V1_IMPORT = /^\s*((import|from) verifiers\.v1\b|from verifiers import .*\bv1\b)/m;

/** Reads the Python files below `dir`, and runs none. `name` is for the message. */
export function apiOf(dir: string, name: string): keyof typeof RELEASES {
  const sources = pythonFiles(dir).map((file) => readFileSync(file, 'utf8'));
  if (sources.some((source) => LOADER.test(source))) return 'legacy';
  if (sources.some((source) => V1_IMPORT.test(source))) return 'v1';
  throw new TrainplaneError(
    'invalid_input',
    `"${name}" is not an environment of verifiers: it neither defines load_environment nor imports verifiers.v1.`,
  );
}

function pythonFiles(dir: string): string[] {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
    if (NOT_ITS_CODE.test(entry.name)) return [];
    if (entry.isDirectory()) return pythonFiles(join(dir, entry.name));
    return entry.isFile() && entry.name.endsWith('.py') ? [join(dir, entry.name)] : [];
  });
}
