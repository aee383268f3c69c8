import { tmpdir } from 'node:os';
import type { Confinement, UnixUser } from '../contract/isolation.ts';
import { findProgram } from '../files/paths.ts';
import { withTemporaryFolder } from '../files/trees.ts';
import { SYSTEM_PATH } from './process-tree.ts';
import { runToEnd } from './run-to-end.ts';

const NOBODY: UnixUser = { uid: 65_534, gid: 65_534 };

export type Probe = { confinement: Confinement } | { confinement?: undefined; problem: string };

interface ProbeOptions {
  bwrap?: string;
  /** Whom root's jobs run as. */
  user?: UnixUser;
  hidden: string[];
}

/** Finds out whether this machine can confine a process, by confining one. */
export async function probeConfinement({ bwrap = 'bwrap', user = NOBODY, hidden }: ProbeOptions): Promise<Probe> {
  const program = findProgram(bwrap, `${process.env.PATH}:${SYSTEM_PATH}`);
  if (!program) return { problem: `bubblewrap (${bwrap}) is not installed` };
  const confinement = { bwrap: program, user: process.getuid?.() === 0 ? user : undefined, hidden };
  const command = ['/bin/sh', '-c', 'test "$(id -u)" != 0 && test $$ -lt 100'];
  const { code, output } = await withTemporaryFolder(tmpdir(), (scratchDir) =>
    runToEnd({ command, cwd: '/', env: {}, confinement, mounts: [], scratchDir, tag: 'probe' }, 10_000),
  );
  return code === 0
    ? { confinement }
    : { problem: `bubblewrap does not work here (${output.trim() || `exit ${code}`})` };
}
