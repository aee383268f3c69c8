import { isUtf8 } from 'node:buffer';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { MIB } from '../../../contract/limits.ts';
import { isLitter, isVirtualEnvironment } from '../../../files/list-files.ts';
import { Unsupported } from './unsupported.ts';

const MAX_TEXT_BYTES = MIB;
/** No task depends on these, so the push may leave them out. */
const CACHE = /^(__pycache__|\.DS_Store|Thumbs\.db|\.ipynb_checkpoints|\.\w+_cache)$/;

export interface TaskFile {
  /** Relative to the folder that was listed. */
  path: string;
  size: number;
  isExecutable: boolean;
}

/** One task's files, as a push will carry them. */
export class TaskFolder {
  readonly dir: string;

  constructor(dir: string) {
    this.dir = dir;
  }

  has(path: string): boolean {
    return existsSync(join(this.dir, path));
  }

  bytes(path: string): Buffer {
    return readFileSync(join(this.dir, path));
  }

  text(path: string): string {
    const info = statSync(join(this.dir, path), { throwIfNoEntry: false });
    if (!info?.isFile()) throw new Unsupported([`it has no ${path}`]);
    if (info.size > MAX_TEXT_BYTES) throw new Unsupported([`its ${path} has over 1 MiB`]);
    const bytes = this.bytes(path);
    if (!isUtf8(bytes)) throw new Unsupported([`its ${path} is not UTF-8`]);
    return new TextDecoder().decode(bytes);
  }

  /** A push carries only plain files. It refuses a task that would arrive with less than it has here. */
  files(folder: 'environment' | 'tests' | 'solution'): TaskFile[] {
    const files: TaskFile[] = [];
    const lost = (path: string, what: string) =>
      new Unsupported([
        `its ${posix.join(folder, path)} is ${what}, which a push does not keep. Put it in a tar, or have a script make it`,
      ]);
    const visit = (parent: string, depth: number) => {
      const entries = readdirSync(join(this.dir, folder, parent), { withFileTypes: true });
      if (entries.length === 0 && depth > 0) throw lost(parent, 'an empty folder');
      for (const entry of entries.filter(({ name }) => !CACHE.test(name))) {
        const path = posix.join(parent, entry.name);
        const location = join(this.dir, folder, path);
        // Tasks often share their tests through links, and a copy serves as well. In an image, a link is content.
        const info = entry.isSymbolicLink() && folder === 'environment' ? undefined : statOf(location);
        if (!info || depth > 100) throw lost(path, 'a link');
        if (isLitter(entry.name)) throw lost(path, entry.name === '.git' ? "git's own data" : 'compiled Python');
        if (info.isDirectory() && isVirtualEnvironment(location)) throw lost(path, 'a virtual environment');
        if (info.isDirectory()) visit(path, depth + 1);
        else if (info.isFile()) files.push({ path, size: info.size, isExecutable: (info.mode & 0o100) !== 0 });
        else throw lost(path, 'no plain file');
      }
    };
    if (statOf(join(this.dir, folder))?.isDirectory()) visit('.', 0);
    return files.sort((a, b) => (a.path < b.path ? -1 : 1));
  }
}

/** Undefined for a link that leads nowhere, or round in a circle. */
export function statOf(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
