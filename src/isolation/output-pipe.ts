import { execFileSync } from 'node:child_process';
import { chownSync, constants, openSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import type { UnixUser } from '../contract/isolation.ts';

/**
 * A real pipe for a child's stdout and stderr. Node's own "pipes" are sockets, on which `echo oops > /dev/stderr`
 * fails, and two of them would lose the order between the streams.
 */
export function openOutputPipe(dir: string, writer: UnixUser | undefined): { reader: Socket; writeFd: number } {
  const path = join(dir, 'output');
  execFileSync('mkfifo', ['-m', '600', path], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
  if (writer) chownSync(path, writer.uid, writer.gid);
  const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writeFd = openSync(path, constants.O_WRONLY);
  unlinkSync(path);
  return { reader: new Socket({ fd: readFd, readable: true, writable: false }), writeFd };
}
