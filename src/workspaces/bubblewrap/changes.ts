// What a stopped container changed. An overlay marks a folder that was removed and made again with an attribute that
// Node cannot read, so removals are found by listing the mounted overlay itself.
import { constants, type Dirent } from 'node:fs';
import { chmod, lchown, link, lstat, mkdir, open, readdir, readlink } from 'node:fs/promises';
import { posix } from 'node:path';
import type { UnixUser } from '../../contract/isolation.ts';
import type { Change, EntryKind } from '../provider.ts';
import { makeWhiteout } from './own-files.ts';

/** With the folder that it is joined to, a longer path could not be opened. What lies that deep is left out. */
const MAX_PATH_BYTES = 2048;
/** The list is held by the episode server. A removed folder is still listed whole, so that nothing protected goes with it. */
const MAX_CHANGES = 100_000;
const MAX_PATHS_BYTES = 8 * 2 ** 20;

export interface Views {
  upper: string;
  before: string;
  after: string;
}

/** Names need not be UTF-8, so they are kept one character to a byte. */
const at = (root: string, bytes: string) => Buffer.concat([Buffer.from(root), Buffer.from(bytes, 'latin1')]);

/** No process of the container is alive, and only real folders are entered, so no link of the policy's is followed. */
export class Changes {
  readonly list: Change[] = [];
  readonly #views: Views;
  readonly #found = new Map<string, { bytes: string; mode?: number }>();
  #pathBytes = 0;

  constructor(views: Views) {
    this.#views = views;
  }

  get isCut(): boolean {
    return this.list.length >= MAX_CHANGES || this.#pathBytes >= MAX_PATHS_BYTES;
  }

  /** New folders come last, and level by level, so that an installed package cannot crowd out an edit. */
  async find(): Promise<void> {
    const [old, made] = [[''], [] as string[]];
    const queue = (folder: string, wasFolder: boolean) => (wasFolder ? old : made).push(folder);
    for (const folder of old) await this.#findIn(folder, true, queue);
    for (const folder of made) await this.#findIn(folder, false, queue);
  }

  async #findIn(
    folder: string,
    wasFolder: boolean,
    queue: (folder: string, wasFolder: boolean) => void,
  ): Promise<void> {
    if (this.isCut) return;
    const { upper, before, after } = this.#views;
    const old = wasFolder ? await entriesOf(before, folder) : new Map<string, EntryKind>();
    const written = await entriesOf(upper, folder);
    const now = old.size > 0 ? await entriesOf(after, folder) : written;
    for (const [path, kind] of old) if (!now.has(path) && !this.isCut) await this.#noteRemoval(path, kind);
    for (const [path, kind] of written) {
      if (this.isCut) return;
      if (kind !== 'folder') {
        await this.#noteRemoval(path, old.get(path), kind);
        continue;
      }
      const { mode } = await lstat(at(upper, path));
      if ((mode & 0o700) !== 0o700) await chmod(at(upper, path), mode | 0o700);
      this.#note(path, { before: old.get(path), after: kind }, mode);
      queue(path, old.get(path) === 'folder');
    }
  }

  async read(side: 'before' | 'after', path: string, maxBytes: number): Promise<Buffer> {
    const location = at(side === 'before' ? this.#views.before : this.#views.upper, this.#found.get(path)?.bytes ?? '');
    const info = await lstat(location);
    if (info.isSymbolicLink()) return readlink(location, 'buffer');
    const file = await open(location, constants.O_RDONLY | constants.O_NOFOLLOW).catch(() => undefined);
    if (!file) return Buffer.from('(its owner may not read it)\n');
    const content = Buffer.alloc(Math.min(maxBytes, info.size));
    await file.read(content, 0, content.length, 0).finally(() => file.close());
    return content;
  }

  /** Makes a layer of these changes in the empty folder `layer`. Files are linked, and not copied. */
  async buildLayer(kept: Change[], layer: string, owner?: UnixUser): Promise<void> {
    const folders = new Map<string, number>([['', 0o755]]);
    const replaced = new Set<string>();
    const makeFolder = async (bytes: string, mode = 0o755): Promise<void> => {
      if (folders.has(bytes)) return;
      await makeFolder(parentOf(bytes));
      folders.set(bytes, mode);
      await mkdir(at(layer, bytes));
    };
    const whiteout = { path: '', uses: Number.POSITIVE_INFINITY };
    for (const { path, after } of kept) {
      const { bytes = '', mode } = this.#found.get(path) ?? {};
      if (after !== 'folder') replaced.add(bytes);
      if (replaced.has(parentOf(bytes))) continue;
      await makeFolder(after === 'folder' ? bytes : parentOf(bytes), after === 'folder' ? mode : undefined);
      if (after === 'folder') continue;
      // A file can have only so many links.
      if (!after && ++whiteout.uses > 10_000) {
        Object.assign(whiteout, { path: `${layer}.whiteout-${replaced.size}`, uses: 0 });
        await makeWhiteout(whiteout.path);
      }
      await link(after ? at(this.#views.upper, bytes) : whiteout.path, at(layer, bytes));
    }
    for (const [bytes, mode] of [...folders].reverse()) {
      if (owner) await lchown(at(layer, bytes), owner.uid, owner.gid);
      await chmod(at(layer, bytes), mode);
    }
  }

  /** `after` is what stands in its place, if anything does. */
  async #noteRemoval(bytes: string, before?: EntryKind, after?: EntryKind): Promise<void> {
    this.#note(bytes, { before, after });
    if (before !== 'folder') return;
    for (const [path, kind] of await entriesOf(this.#views.before, bytes)) await this.#noteRemoval(path, kind);
  }

  #note(bytes: string, kinds: Omit<Change, 'path'>, mode?: number): void {
    const path = Buffer.from(bytes, 'latin1').toString();
    if (this.#found.has(path)) return;
    this.#found.set(path, { bytes, mode });
    this.#pathBytes += bytes.length;
    this.list.push({ path, ...kinds });
  }
}

const parentOf = (bytes: string) => posix.dirname(bytes).replace(/^\/$/, '');

/** Whiteouts, sockets and pipes count as nothing. */
async function entriesOf(root: string, folder: string): Promise<Map<string, EntryKind>> {
  const entries = await readdir(at(root, folder), { withFileTypes: true, encoding: 'latin1' }).catch((error) =>
    // An image may have a folder that is closed to its own owner.
    error.code === 'EACCES' ? [] : Promise.reject(error),
  );
  return new Map(
    entries.flatMap((entry) => {
      const [path, kind] = [`${folder}/${entry.name}`, kindOf(entry)];
      return kind && path.length <= MAX_PATH_BYTES ? [[path, kind]] : [];
    }),
  );
}

function kindOf(entry: Dirent): EntryKind | undefined {
  if (entry.isDirectory()) return 'folder';
  if (entry.isFile()) return 'file';
  return entry.isSymbolicLink() ? 'link' : undefined;
}
