// Keeps environments, which hold answers and held-out tasks, out of what is sent for jobs to read.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { TrainplaneError } from '../../contract/errors.ts';
import { MANIFEST_FILE } from '../../contract/manifest.ts';
import type { ListedFile } from '../../files/list-files.ts';
import { isWithin, resolveLinks } from '../../files/paths.ts';
import { parseYamlFile } from '../../formats/yaml/file.ts';

const heldOut = z.object({ eval: z.string().optional() }).optional();

/** Tells whether a path of the packaged `folders` lies in an environment, or is what one links to as its eval split. */
export function environmentFinder(root: string, folders: string[]): (path: string, isFolder: boolean) => boolean {
  const parent = join(root, 'environments');
  const evalPaths = (existsSync(parent) ? readdirSync(parent) : []).flatMap(
    (name) => evalPathsOf(join(parent, name)) ?? [],
  );
  const packaged = folders.map((folder) => join(resolveLinks(root), folder));
  return (path, isFolder) => {
    const real = resolveLinks(join(root, path));
    for (
      let dir = isFolder ? real : dirname(real);
      packaged.some((folder) => isWithin(dir, folder));
      dir = dirname(dir)
    ) {
      if (evalPathsOf(dir)) return true;
    }
    return evalPaths.includes(real);
  };
}

export function refuseEnvironments(dir: string, files: ListedFile[]): void {
  const manifest = files.find(
    ({ path }) => basename(path) === MANIFEST_FILE && evalPathsOf(join(dir, dirname(path)))?.length,
  );
  if (!manifest) return;
  throw new TrainplaneError(
    'split_overlap',
    `${join(dir, manifest.path)} declares an eval split, which training jobs could then read. ` +
      'Publish that folder with "tp env push", and leave it out here.',
  );
}

/** Where a folder's eval split really is. Undefined if it is no environment: conda's file has the same name. */
function evalPathsOf(dir: string): string[] | undefined {
  const path = join(dir, MANIFEST_FILE);
  if (!existsSync(path)) return undefined;
  try {
    const schema = z.object({ tasks: heldOut, files: heldOut, source: z.looseObject({}).optional() });
    const { tasks, files, source } = parseYamlFile({ name: path, bytes: readFileSync(path), schema });
    // A source's eval tasks may be anywhere in its code.
    if (source) return source.eval ? [resolveLinks(dir)] : [];
    return tasks && [tasks.eval, files?.eval].flatMap((part) => (part ? resolveLinks(join(dir, part)) : []));
  } catch {
    // A manifest that is half-written still marks a folder of answers.
    return [];
  }
}
