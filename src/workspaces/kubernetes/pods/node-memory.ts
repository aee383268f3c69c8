// The node's own count of kills includes every container that met its limit, which a policy can bring about. So the
// container's cgroup is asked whether it lost a process without having met its own.
import type { Ask } from '../../provider.ts';

/** The first file is cgroup v2's, and the others are v1's. */
const COUNTERS = `(cd /sys/fs/cgroup; if [ -e memory.events ]; then echo "$(<memory.events)"
  else echo "$(<memory/memory.oom_control)"; echo "oom $(<memory/memory.failcnt)"; fi)`;

export async function hasNodeRunOut(ask: Ask): Promise<boolean> {
  const counters = await ask(COUNTERS);
  return /^oom_kill [1-9]/m.test(counters) && /^oom 0$/m.test(counters);
}
