// A temporary folder is named after the process that made it, so that another can remove it if that one is killed.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { errnoOf } from '../contract/errors.ts';

const NAME = /^trainplane-([0-9a-f]{12})-(\d+)-\w{6}$/;
/** Whether a process of another machine, container or boot still lives cannot be asked. */
const STRANGERS_KEPT_MS = 7 * 24 * 3_600_000;

let scope: string | undefined;

/** For `mkdtemp`. */
export function temporaryPrefix(parent: string): string {
  return join(parent, `trainplane-${pidScope()}-${process.pid}-`);
}

/** This user's temporary folders in `parent` whose makers have died. */
export async function abandonedFolders(parent: string): Promise<string[]> {
  const abandoned: string[] = [];
  for (const name of await readdir(parent).catch(() => [])) {
    const [, itsScope, pid] = NAME.exec(name) ?? [];
    if (!pid || (itsScope === pidScope() && exists(Number(pid)))) continue;
    const stats = await lstat(join(parent, name)).catch(() => undefined);
    if (!stats || stats.uid !== process.getuid?.()) continue;
    if (itsScope === pidScope() || stats.mtimeMs < Date.now() - STRANGERS_KEPT_MS) abandoned.push(join(parent, name));
  }
  return abandoned;
}

/** The same for all processes to which a pid means the same process. */
function pidScope(): string {
  const [boot, namespace] = ['/proc/sys/kernel/random/boot_id', '/proc/self/ns/pid'];
  scope ??= createHash('sha256')
    .update(existsSync(boot) && existsSync(namespace) ? readFileSync(boot) + readlinkSync(namespace) : hostname())
    .digest('hex')
    .slice(0, 12);
  return scope;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) !== 'ESRCH';
  }
}
