// A container lies in three shells. The outer is a job's bubblewrap, which reaches our folders and gives up root. In
// it, a new user namespace mounts the overlay. The inner bubblewrap then shows that overlay and nothing else.
//
// bubblewrap can mount overlays itself, but only from 0.11, which few distributions have. Nor can it make one
// `volatile`, and without that every workspace that ends would flush the whole disk.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Confinement, Mount } from '../../contract/isolation.ts';
import { bubblewrapCommand } from '../../isolation/bubblewrap.ts';
import { SYSTEM_PATH } from '../../isolation/process-tree.ts';
import { shellQuote } from '../../text/shell.ts';
import type { ContainerOptions } from '../provider.ts';
import { descendantsOf } from './processes.ts';

/** Where a container's own folder is, in the outer bubblewrap. */
export const OWN = '/.own';
const FILTER = '/.seccomp';
const START_TIMEOUT_MS = 30_000;
const SHARED_MEMORY_BYTES = 128 * 2 ** 20;
/** These count only for the workspace's own files and network. */
const CAPABILITIES = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_NET_BIND_SERVICE'];
/** The kernel's limit lies a little above ours, so that the watcher can see ours being passed. */
const SPARE_PROCESSES = 32;

export interface Machine {
  confinement: Confinement;
  filterFile: string;
}

export interface Stack {
  /** Read-only folders, the topmost first. */
  layers: string[];
  /** The machine's own paths that show read-only in the same place. */
  hostPaths: string[];
  env: Record<string, string>;
}

export interface Launch extends Pick<ContainerOptions, 'limits'> {
  /** It has `upper`, `root` and the folder that `work` names. */
  dir: string;
  work: string;
  /** Given only for `setup`, which has the machine's network. Each is a file of the machine's, and where it shows. */
  onHostNetwork?: [source: string, target: string][];
}

/** A process tree whose innermost process has answered. */
export interface Started {
  child: ChildProcessWithoutNullStreams;
  /** The innermost process. */
  pid: number;
  exited: Promise<{ code: number | null; signal: string | null }>;
}

export function launchContainer(machine: Machine, stack: Stack, launch: Launch): Promise<Started> {
  const { dir, work, limits, onHostNetwork } = launch;
  const inner = [
    ...['prlimit', `--nproc=${limits.processes + SPARE_PROCESSES}`, `--fsize=${limits.disk_bytes}`, '--core=0'],
    ...[machine.confinement.bwrap, '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
    ...(onHostNetwork ? [] : ['--unshare-net']),
    ...['--as-pid-1', '--die-with-parent', '--new-session', '--hostname', 'workspace', '--seccomp', '3'],
    ...['--cap-drop', 'ALL', ...CAPABILITIES.flatMap((name) => ['--cap-add', name])],
    ...['--bind', `${OWN}/root`, '/', ...stack.hostPaths.flatMap((path) => ['--ro-bind', path, path])],
    ...['--proc', '/proc', '--dev', '/dev', '--bind', `${OWN}/shm`, '/dev/shm'],
    ...(onHostNetwork ?? []).flatMap((paths) => ['--ro-bind-try', ...paths]),
    ...['--remount-ro', '/dev', '--chdir', '/', '--clearenv'],
    ...Object.entries(stack.env).flatMap((variable) => ['--setenv', ...variable]),
    ...['--', 'bash', '--noprofile', '--norc'],
  ];
  const script = [
    overlay('root', lowerPaths(stack.layers), `,volatile,upperdir=${OWN}/upper,workdir=${OWN}/${work}`),
    `mount -t tmpfs -o size=${SHARED_MEMORY_BYTES},nr_inodes=16384 shm ${OWN}/shm`,
    // If the machine itself runs out of memory, a workspace goes before the trainer does.
    'echo 1000 >/proc/self/oom_score_adj',
    `exec ${inner.map(shellQuote).join(' ')} 3<${FILTER}`,
  ];
  return start(machine, stack.layers, dir, script);
}

/** A process of the machine's own, in whose root `OWN/before` is the image and `OWN/after` is what it has become. */
export function launchViewer(machine: Machine, layers: string[], dir: string): Promise<Started> {
  const lower = lowerPaths(layers);
  return start(machine, layers, dir, [
    overlay('before', lower),
    overlay('after', [`${OWN}/upper`, ...lower]),
    'exec sh',
  ]);
}

export const OWN_FOLDERS = ['upper', 'root', 'shm', 'before', 'after'];

const lowerPaths = (layers: string[]) => layers.map((_, index) => `/.layers/${index}`);

function overlay(name: string, lower: string[], options = ''): string {
  return `mount -t overlay -o userxattr,lowerdir=${lower.join(':')}${options} overlay ${OWN}/${name}`;
}

async function start({ confinement, filterFile }: Machine, layers: string[], dir: string, script: string[]) {
  const targets = lowerPaths(layers);
  const mounts: Mount[] = [
    ...layers.map((source, index): Mount => ({ source, target: targets[index], access: 'read' })),
    { source: dir, target: OWN, access: 'write' },
    { source: filterFile, target: FILTER, access: 'read' },
    { source: confinement.bwrap, access: 'read' },
    // The kernel mounts a new /proc only where a whole one is in view, and bubblewrap covers parts of root's.
    { source: '/proc', target: '/.proc', access: 'write' },
    // bubblewrap builds its root on /tmp.
    { source: `${dir}/root`, target: '/tmp', access: 'read' },
  ];
  const [program = '', ...args] = bubblewrapCommand(confinement, mounts);
  args.push('unshare', '--user', '--map-root-user', '--mount', 'sh', '-ec', script.join('\n'));
  // Detached, so that Ctrl-C at a terminal is its owner's to handle. bubblewrap still ends it with its owner.
  const child = spawn(program, args, { cwd: '/', env: { PATH: SYSTEM_PATH }, detached: true });
  return untilItAnswers(child);
}

function untilItAnswers(child: ChildProcessWithoutNullStreams): Promise<Started> {
  return new Promise((resolve, reject) => {
    let complaint = '';
    const note = (chunk: Buffer) => {
      complaint = (complaint + chunk).slice(-1000);
    };
    const timer = setTimeout(() => {
      complaint ||= 'it did not start in time';
      child.kill('SIGKILL');
    }, START_TIMEOUT_MS);
    const fail = (error?: unknown) => {
      clearTimeout(timer);
      reject(error instanceof Error ? error : new Error(complaint.trim().replaceAll('\n', '; ') || 'it ended at once'));
    };
    const exited: Started['exited'] = new Promise((done) => child.on('exit', (code, signal) => done({ code, signal })));
    child.on('error', fail).on('close', fail);
    child.stderr.on('data', note);
    child.stdin.on('error', () => {}).write('echo\n');
    child.stdout.once('data', () => {
      clearTimeout(timer);
      child.stdout.pause();
      child.stderr.off('data', note).pause();
      const pid = descendantsOf(child.pid ?? 0).at(-1);
      if (pid) return resolve({ child, pid, exited });
      child.kill('SIGKILL');
      reject(new Error('its processes cannot be listed, which takes a kernel with /proc/<pid>/task/<pid>/children'));
    });
  });
}
