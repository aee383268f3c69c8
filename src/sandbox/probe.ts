import { readlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { withTemporaryFolder } from '../files/trees.ts';
import { BubblewrapBackend } from './bubblewrap-backend.ts';
import type { BubblewrapProvider } from './launch.ts';
import { RunRequest } from './protocol.ts';

const NAMESPACES = ['user', 'mnt', 'pid', 'net', 'ipc'];

/** Runs code that checks its own confinement, and throws what is wrong. */
export async function probeBubblewrap(provider: BubblewrapProvider): Promise<void> {
  if (process.platform !== 'linux') throw new Error('it needs Linux');
  if (process.getuid?.() === 0 && !provider.confinement.user?.uid) throw new Error('its code would run as root');
  const ours = await Promise.all(NAMESPACES.map((name) => readlink(`/proc/self/ns/${name}`)));
  const code = `
import os, sys
for ours in ${JSON.stringify(ours)}:
    if os.readlink("/proc/self/ns/" + ours.partition(":")[0]) == ours: sys.exit("it shares the host's " + ours)
if "CapEff:\\t0000000000000000" not in open("/proc/self/status").read(): sys.exit("it keeps capabilities")
if any(os.access(path, os.W_OK) for path in ["/", "/usr", "/dev"]): sys.exit("it can write to the image")
if os.fork() == 0: os._exit(0)
`;
  await withTemporaryFolder(tmpdir(), async (scratchDir) => {
    const backend = new BubblewrapBackend(provider, scratchDir);
    try {
      const { status, run_result } = await backend.run(RunRequest.parse({ code, language: 'python' }));
      const reason = run_result?.stderr?.trim().split('\n').at(-1) || run_result?.status;
      if (status !== 'Success') throw new Error(`a trial run failed (${reason})`);
    } finally {
      await backend.close();
    }
  });
}
