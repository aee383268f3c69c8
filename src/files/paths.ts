import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative } from 'node:path';

/** Whether `path` is `folder` or lies below it. Links are not resolved. */
export function isWithin(path: string, folder: string): boolean {
  const rest = relative(folder, path);
  return rest !== '..' && !rest.startsWith('../') && !isAbsolute(rest);
}

/** The path with links resolved as far as it exists. */
export function resolveLinks(path: string): string {
  try {
    // The one that is written in JavaScript takes a ".." in a link's destination as text.
    return realpathSync.native(path);
  } catch {
    return path === dirname(path) ? path : join(resolveLinks(dirname(path)), basename(path));
  }
}

export function findProgram(name: string, searchPath: string = process.env.PATH ?? ''): string | undefined {
  const candidates = isAbsolute(name)
    ? [name]
    : searchPath
        .split(delimiter)
        .filter(isAbsolute)
        .map((dir) => join(dir, name));
  return candidates.find(isExecutableFile);
}

function isExecutableFile(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A socket's path is limited to about 100 bytes, which a run's own folder or $TMPDIR can exceed. */
export const SOCKETS_DIR = '/tmp';
