import { GIB, KIB } from '../../../contract/limits.ts';
import type { Pod } from '../pods/pod.ts';
import { run } from '../pods/run.ts';
import { contentOf, type Entry, type Layer, nulSeparated } from './layer.ts';

/** cpio has eight hex digits for a size. */
export const MAX_FILE_BYTES = 4 * GIB - 1;
const MESSAGE_BYTES = 64 * KIB;

/** Changes the files of a pod in which nothing of the policy's has run. */
export async function applyLayer(pod: Pod, { removed, entries }: Layer): Promise<void> {
  const paths = (isFolder: boolean) =>
    removed.filter(({ kind }) => (kind === 'folder') === isFolder).map(({ path }) => path);
  const [files, folders] = [paths(false), paths(true)];
  if (files.length > 0) await run(pod, { script: 'xargs -0 rm -f', input: [nulSeparated(files)] });
  // A folder that the image declares as a VOLUME is mounted, and can only be emptied.
  if (folders.length > 0) await run(pod, { script: 'xargs -0 rmdir || :', input: [nulSeparated(folders)] });
  if (entries.length > 0) await run(pod, { script: 'cpio -i -d -m -u', input: inMessages(archiveOf(entries)) });
}

/** Unlike BusyBox's tar, cpio takes any name and any link as it is, with no extensions. */
async function* archiveOf(entries: Entry[]): AsyncIterable<Buffer> {
  for (const entry of entries) {
    yield headerOf(entry.path.slice(1), entry);
    yield* contentOf(entry);
    yield padding(entry.size);
  }
  yield headerOf('TRAILER!!!', { mode: 0, uid: 0, gid: 0, mtime: 0, size: 0 }, '');
}

function headerOf(path: string, { mode, uid, gid, mtime, size }: Omit<Entry, 'path'>, prefix = './'): Buffer {
  const name = `${prefix}${path}\0`;
  const fields = [0, mode, uid, gid, 1, Math.min(Math.max(mtime, 0), 2 ** 32 - 1), size, 0, 0, 0, 0, name.length, 0];
  const header = `070701${fields.map((field) => field.toString(16).padStart(8, '0')).join('')}${name}`;
  return Buffer.concat([Buffer.from(header, 'latin1'), padding(header.length)]);
}

const padding = (length: number) => Buffer.alloc((4 - (length % 4)) % 4);

/** Each chunk is a message that the API server passes on, and most files are small. */
async function* inMessages(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let [held, bytes]: [Buffer[], number] = [[], 0];
  for await (const chunk of chunks) {
    held.push(chunk);
    bytes += chunk.length;
    if (bytes < MESSAGE_BYTES) continue;
    yield Buffer.concat(held);
    [held, bytes] = [[], 0];
  }
  if (bytes > 0) yield Buffer.concat(held);
}
