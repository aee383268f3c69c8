// A container starts in a mount namespace of its own, which mounts the overlay. bubblewrap then shows that and nothing
// else, as the job's user, who is root inside. Each program before bubblewrap replaces itself, so none stays in memory.
//
// bubblewrap can mount overlays itself, but only from 0.11, which few distributions have. Nor can it make one
// `volatile`, and without that every workspace that ends would flush the whole disk.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Confinement } from '../../contract/isolation.ts';
import { isWithin, resolveLinks } from '../../files/paths.ts';
import { leaveRoot } from '../../isolation/bubblewrap.ts';
import { SYSTEM_PATH } from '../../isolation/process-tree.ts';
import { shellQuote } from '../../text/shell.ts';
import type { ContainerOptions } from '../provider.ts';
import { descendantsOf } from './processes.ts';

/** The job's user may be unable to reach our folders, so the overlay goes where anyone can, and nothing else is needed. */
const ROOT = '/sys';
const NEW_USER = ['unshare', '--user', '--map-root-user'];
const START_TIMEOUT_MS = 30_000;
const SHARED_MEMORY_BYTES = 128 * 2 ** 20;
/** These count only for the workspace's own files and network. */
const CAPABILITIES = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_NET_BIND_SERVICE'];
/** The kernel's limit lies a little above ours, so that the watcher can see ours being passed. */
const SPARE_PROCESSES = 32;

/** Starting a process blocks this thread. A whole batch at once would hold it for longer than our timeouts. */
const inTurn = pLimit(2 * availableParallelism());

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
  /** It has `upper`, and the folder that `work` names. */
  dir: string;
  work: string;
  /** Only `setup` shares the machine's network. */
  isOnHostNetwork?: boolean;
}

/** A process tree whose innermost process has answered. */
export interface Started {
  child: ChildProcessWithoutNullStreams;
  /** The innermost process. */
  pid: number;
  exited: Promise<{ code: number | null; signal: string | null }>;
}

export function launchContainer({ confinement, filterFile }: Machine, stack: Stack, launch: Launch): Promise<Started> {
  const { dir, work, limits, isOnHostNetwork } = launch;
  const { bwrap, user, hidden } = confinement;
  const covered = hidden
    .map(resolveLinks)
    .filter((folder) => stack.hostPaths.some((path) => isWithin(folder, path)) && existsSync(folder))
    .filter((folder, _, all) => !all.some((other) => other !== folder && isWithin(folder, other)));
  const command = [
    ...(user ? [...leaveRoot({ ...user, groups: [] }), ...NEW_USER] : []),
    // Set in the new user namespace, the limit on processes counts this container's alone.
    ...['prlimit', `--nproc=${limits.processes + SPARE_PROCESSES}`, `--fsize=${limits.disk_bytes}`, '--core=0'],
    ...[bwrap, '--unshare-pid', '--unshare-ipc', '--unshare-uts', ...(isOnHostNetwork ? [] : ['--unshare-net'])],
    ...['--as-pid-1', '--die-with-parent', '--new-session', '--hostname', 'workspace', '--seccomp', '3'],
    ...['--cap-drop', 'ALL', ...CAPABILITIES.flatMap((name) => ['--cap-add', name])],
    ...['--bind', ROOT, '/', ...stack.hostPaths.flatMap((path) => ['--ro-bind', path, path])],
    ...covered.flatMap((folder) => ['--tmpfs', folder, '--remount-ro', folder]),
    ...['--proc', '/proc', '--dev', '/dev', '--bind', '/dev/shm', '/dev/shm'],
    // The first process reports every exit status, so no other may write to its memory.
    ...['/proc/1/mem', '/proc/1/task/1/mem'].flatMap((path) => ['--ro-bind', '/dev/null', path]),
    ...(isOnHostNetwork ? ['--ro-bind-try', '/etc/resolv.conf', '/etc/resolv.conf'] : []),
    ...['--remount-ro', '/dev', '--chdir', '/', '--clearenv'],
    ...Object.entries(stack.env).flatMap((variable) => ['--setenv', ...variable]),
    ...['--', 'bash', '--noprofile', '--norc'],
  ];
  return start(dir, [
    `exec 3<${shellQuote(filterFile)}`,
    overlay(ROOT, linkLayers(stack.layers, dir), `,volatile,upperdir=upper,workdir=${work}`),
    `${MOUNT} -t tmpfs -o size=${SHARED_MEMORY_BYTES},nr_inodes=16384 shm /dev/shm`,
    // If the machine itself runs out of memory, a workspace goes before the trainer does.
    'echo 1000 >/proc/self/oom_score_adj',
    'cd /',
    `exec ${command.map(shellQuote).join(' ')}`,
  ]);
}

/** A process of the machine's own. In its working folder, `before` is the image and `after` is what that has become. */
export function launchViewer(layers: string[], dir: string): Promise<Started> {
  const lower = linkLayers(layers, dir);
  return start(dir, [overlay('before', lower), overlay('after', ['upper', ...lower]), 'exec sh']);
}

const MOUNT = 'mount --no-mtab --no-canonicalize --internal-only';

function overlay(target: string, lower: string[], options = ''): string {
  return `${MOUNT} -t overlay -o nosuid,nodev,userxattr,lowerdir=${lower.join(':')}${options} overlay ${target}`;
}

/** Short names need no escaping in a mount's options, and tell the policy nothing of this machine. */
function linkLayers(layers: string[], dir: string): string[] {
  return layers.map((layer, index) => {
    const name = `layer-${index}`;
    if (!existsSync(join(dir, name))) symlinkSync(layer, join(dir, name));
    return name;
  });
}

function start(dir: string, script: string[]): Promise<Started> {
  const [program = '', ...args] = process.getuid?.() === 0 ? ['unshare'] : NEW_USER;
  // Detached, so that Ctrl-C at a terminal is its owner's to handle. It still ends with its owner.
  const options = { cwd: dir, env: { PATH: SYSTEM_PATH }, detached: true };
  return inTurn(() => untilItAnswers(spawn(program, [...args, '--mount', 'sh', '-ec', script.join('\n')], options)));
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
      resolve({ child, pid: descendantsOf(child.pid ?? 0)[0] ?? child.pid ?? 0, exited });
    });
  });
}
