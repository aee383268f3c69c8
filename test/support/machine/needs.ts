import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { probeConfinement } from '../../../src/isolation/probe.ts';

const succeeds = (program: string, ...args: string[]) => spawnSync(program, args).status === 0;

export function postgresBin(): string | undefined {
  try {
    return `/usr/lib/postgresql/${readdirSync('/usr/lib/postgresql').sort().at(-1)}/bin`;
  } catch {
    return undefined;
  }
}

export const CHROMIUM = '/usr/bin/chromium';
export const NGINX = '/usr/sbin/nginx';

const CHECKS = {
  chromium: () => succeeds(CHROMIUM, '--version'),
  bubblewrap: async () => Boolean((await probeConfinement({ hidden: [] })).confinement),
  python3: () => succeeds('python3', '-c', 'import ensurepip, venv'),
  'python3.10 or later': () => succeeds('python3', '-c', 'import ensurepip, sys; assert sys.version_info >= (3, 10)'),
  "the system's python3": () => succeeds('/usr/bin/python3', '-c', 'import venv'),
  'g++': () => succeeds('/usr/bin/g++', '--version'),
  git: () => succeeds('git', '--version'),
  bash: () => succeeds('bash', '--version'),
  zsh: () => succeeds('zsh', '--version'),
  fish: () => succeeds('fish', '--version'),
  nginx: () => succeeds(NGINX, '-v'),
  openssl: () => succeeds('openssl', 'version'),
  postgresql: () => succeeds(`${postgresBin()}/initdb`, '--version'),
  'network namespaces': () => succeeds('unshare', '--net', 'ip', 'link', 'set', 'lo', 'up'),
  'mount and pid namespaces': () => succeeds('unshare', '--mount', '--pid', '--fork', '--mount-proc', 'nsenter', '-V'),
  slurm: () => succeeds('sh', '-c', 'test -x /usr/sbin/slurmctld -a -x /usr/sbin/slurmd && command -v sbatch munge'),
  docker: () => succeeds('/usr/sbin/dockerd', '--version') && succeeds('busybox', 'true'),
  podman: () => succeeds('podman', '--version'),
  buildah: () => succeeds('buildah', '--version'),
  containerd: () => succeeds('containerd', '--version') && succeeds('test', '-x', '/usr/lib/cni/bridge'),
  slirp4netns: () => succeeds('slirp4netns', '--version'),
  Linux: () => process.platform === 'linux',
  root: () => process.getuid?.() === 0,
  GSM8K_DIR: () => Boolean(process.env.GSM8K_DIR),
};

/** For `describe.skipIf`. It says what is missing, and under CI it fails instead, so that nothing is skipped there. */
export async function lacks(...needs: (keyof typeof CHECKS)[]): Promise<boolean> {
  for (const need of needs) {
    if (await CHECKS[need]()) continue;
    if (process.env.CI === 'true') throw new Error(`This suite needs ${need}, and CI may skip nothing.`);
    process.stderr.write(`Skipping tests that need ${need}.\n`);
    return true;
  }
  return false;
}
