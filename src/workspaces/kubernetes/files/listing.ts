// A pod's files are listed before the policy starts and after it ends. The relay keeps the first list and compares the
// two, so only the difference crosses the API server. The second list is the policy's word, and is checked here.
import { MIB } from '../../../contract/limits.ts';
import { shellQuote } from '../../../text/shell.ts';
import { ancestorsOf } from '../../ancestors.ts';
import type { EntryKind } from '../../provider.ts';
import type { Pod } from '../pods/pod.ts';
import { outputOf, run, TaskFailed } from '../pods/run.ts';
import { findAllBut, MOUNTED_FILES, MOUNTED_FOLDERS, PRIVATE } from '../scripts/layout.ts';
import { type Entry, kindOf } from './layer.ts';

/** About 400,000 new files. */
const MAX_GROWTH_BYTES = 64 * MIB;
const [MAX_PATH_BYTES, MAX_NAME_BYTES] = [4090, 255];
const MOUNTED = [...MOUNTED_FOLDERS, ...MOUNTED_FILES];
const BAD_NAME = new RegExp(`/(\\.{0,2}(/|$)|[^/]{${MAX_NAME_BYTES + 1}})`);
const BEFORE = `${PRIVATE}/before`;

/** A name may hold a newline, but no path holds two slashes. `find` fails on paths that are too long, and goes on. */
const LIST = `${findAllBut(MOUNTED)} -exec stat -c '%f %u %g %s %Y %i %z %b %n//' {} + || :; echo end//`;

/**
 * A file whose inode or change time differs counts as changed. Its blocks are not compared, since a file system may
 * allot them late. Nothing is listed unless its parent is a folder.
 */
const COMPARE = `
{ record = held $0; held = "" }
record !~ /\\/\\/$/ { if (length(record) < 8192) held = record "\\n"; next }
record == "end//" { isWhole = isAfter; isAfter = 1; next }
{
  start = index(record, "/"); path = substr(record, start, length(record) - start - 1)
  facts = substr(record, 1, start - 1); split(facts, field, " "); isFolder = field[1] ~ /^4/
  sub(/[0-9]+ $/, "", facts)
  if (isFolder) facts = field[1] " " field[2] " " field[3]
}
!isAfter { was[path] = facts; next }
{
  parent = path; sub(/\\/[^\\/]*$/, "", parent)
  if (parent != "" && !(parent in folders)) next
  if (isFolder) folders[path]
  if (!(path in was)) { print "0000 " record; next }
  seen[path]
  if (was[path] != facts) print substr(was[path], 1, 5) record
}
END {
  for (path in was) if (!(path in seen)) print substr(was[path], 1, 5) path "//"
  if (isWhole) print "end//"
}`;

const RECORD =
  /^([\da-f]{4}) (?:([\da-f]{4}) (\d{1,10}) (\d{1,10}) (\d{1,19}) (-?\d{1,19}) (\d+) [^/]* (\d{1,19}) )?(\/.+)$/s;

/** `entry` is what is there now. A folder that only holds a change has none. */
export interface Difference {
  path: string;
  before?: EntryKind;
  after?: EntryKind;
  entry?: Entry;
  /** What the entry takes of the pod's disk. Hard links share an inode. */
  stored?: { inode: string; bytes: number };
}

/** `workdir` is made first, if the image lacks it. */
export function recordFiles(pod: Pod, workdir: string): Promise<void> {
  return run(pod, { script: `mkdir -p ${shellQuote(workdir)}; ${LIST}`, filter: `cat >${BEFORE}` });
}

export async function differencesOf(pod: Pod): Promise<Difference[]> {
  const most = `$(($(stat -c %s ${BEFORE}) + ${MAX_GROWTH_BYTES}))`;
  const filter = `head -c ${most} | awk ${shellQuote(COMPARE)} ${BEFORE} -`;
  return parseDifferences((await outputOf(pod, { script: LIST, filter }, 2 * MAX_GROWTH_BYTES)).toString('latin1'));
}

/** Sorted, so that a folder comes before what it holds. Whatever is there now lies in folders, and never behind a link. */
export function parseDifferences(listing: string): Difference[] {
  const records = listing.split('//\n');
  if (records.splice(-2).join() !== 'end,') throw new TaskFailed('it has too many files');
  const found = new Map<string, Difference>();
  for (const record of records) {
    const [, was = '', mode, uid, gid, size, mtime, inode = '', blocks, path = ''] = RECORD.exec(record) ?? [];
    if (path.length > MAX_PATH_BYTES) continue;
    const [before, after] = [was, mode ?? ''].map((hex) => kindOf(Number.parseInt(hex, 16)));
    const entry = after && {
      path,
      mode: Number.parseInt(mode ?? '', 16),
      uid: Number(uid) >>> 0,
      gid: Number(gid) >>> 0,
      mtime: Number(mtime),
      size: after === 'folder' ? 0 : Number(size),
    };
    if (!isPlain(path) || found.has(path)) throw forged();
    if (after === 'link' && (Number(size) === 0 || Number(size) > 4095)) throw forged();
    found.set(path, { path, before, after, entry, stored: entry && { inode, bytes: 512 * Number(blocks) } });
  }
  const listed = [...found.values()];
  for (const path of ancestorsOf(listed)) {
    if (path !== '/' && !found.has(path)) found.set(path, { path, before: 'folder', after: 'folder' });
  }
  for (const path of ancestorsOf(listed.filter(({ after }) => after))) {
    if (path !== '/' && found.get(path)?.after !== 'folder') throw forged();
  }
  return [...found.values()].filter(({ before, after }) => before || after).sort((a, b) => (a.path < b.path ? -1 : 1));
}

function isPlain(path: string): boolean {
  const isMounted = MOUNTED.some((mounted) => `${path}/`.startsWith(`${mounted}/`));
  return path !== '' && !path.includes('\0') && !isMounted && !BAD_NAME.test(path);
}

const forged = () => new TaskFailed('the list of its files cannot be true');
