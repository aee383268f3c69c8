import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { parseYamlFile } from '../../formats/yaml/file.ts';

export const PROJECT_FILE = 'tuneplane.yaml';
const MARKERS = [PROJECT_FILE, 'starforge.yaml'];

export interface Project {
  root: string;
  name: string;
  /** The file that marks its root. */
  marker: string;
}

/** The project that `start` lies in. */
export function findProject(start: string = process.cwd()): Project {
  for (let root = resolve(start); ; root = dirname(root)) {
    const marker = MARKERS.find((name) => existsSync(join(root, name)));
    if (marker) {
      const schema = z.looseObject({ name: z.string().min(1).optional() });
      const { name = basename(root) } = parseYamlFile({
        name: marker,
        bytes: readFileSync(join(root, marker)),
        schema,
      });
      return { root, name, marker };
    }
    if (root === dirname(root)) {
      throw new TrainplaneError(
        'not_found',
        `There is no ${PROJECT_FILE} here or above. Go to a project, or make one with "tp init <dir>".`,
      );
    }
  }
}

export function experimentNames({ root }: Project): string[] {
  const dir = join(root, 'experiments');
  return existsSync(dir)
    ? readdirSync(dir)
        .filter((name) => existsSync(join(dir, name, 'config.yaml')))
        .sort()
    : [];
}
