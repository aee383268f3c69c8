import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, realpathSync, symlinkSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { build } from 'esbuild';
import { onTestFinished } from 'vitest';
import { chownTree } from '../../../src/files/trees.ts';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import { probeConfinement } from '../../../src/isolation/probe.ts';
import { type SandboxProvider, startSandbox } from '../../../src/sandbox/index.ts';
import type { RunResponse } from '../../../src/sandbox/protocol.ts';
import { folderOf } from '../files.ts';

export const TOKEN = 'a token/with odd characters';
export const base64 = (text: string) => Buffer.from(text).toString('base64');

export async function localProvider(image = 'host', hidden: string[] = []) {
  const { confinement } = await probeConfinement({ hidden });
  if (!confinement) throw new Error('bubblewrap does not work.');
  return { kind: 'bubblewrap', image, confinement, cacheDir: folderOf() } as const;
}

export function clientOf(url: string) {
  // Only a test that sets a timeout of its own may meet one, however slow the machine is.
  const defaults = { language: 'python', compile_timeout: 200, run_timeout: 200 };
  const post = (body: object) => fetch(url, { method: 'POST', body: JSON.stringify({ ...defaults, ...body }) });
  const run = async (code: string, more: object = {}) => (await (await post({ code, ...more })).json()) as RunResponse;
  const output = async (code: string, more: object = {}) => {
    const { message, run_result } = await run(code, more);
    return `${message}${run_result?.stdout}${run_result?.stderr}`;
  };
  return { post, run, output };
}

export async function openSandbox(provider?: SandboxProvider, concurrency = 1) {
  const faults: string[] = [];
  const options = { token: TOKEN, concurrency, scratchDir: folderOf(), onFault: (text: string) => faults.push(text) };
  const server = await startSandbox({ ...options, provider: provider ?? (await localProvider()) });
  onTestFinished(() => server.close());
  return { ...server, ...clientOf(server.fusionUrl), faults };
}

/** A sandbox in another process, from an installation that only its user can read. */
export async function openOwnedSandbox(user?: { uid: number; gid: number }) {
  const cwd = folderOf({ 'package.json': '{"version": "0.0.0"}' });
  cpSync(join(INSTALL_ROOT, 'python'), join(cwd, 'python'), { recursive: true });
  await build({
    entryPoints: [join(import.meta.dirname, 'sandbox-owner.ts')],
    outfile: join(cwd, 'owner.mjs'),
    bundle: true,
    platform: 'node',
    format: 'esm',
    banner: { js: "import { createRequire as make } from 'node:module'; const require = make(import.meta.url);" },
  });
  if (user) await chownTree(cwd, user);
  const env = { PATH: process.env.PATH, OWNER_SECRET: 'hunter2' };
  // It is left a descriptor of a host folder, as a careless launcher might.
  const launch = ['--norc', '-c', 'umask 077; exec "$0" owner.mjs 200<.', process.execPath];
  const owner = spawn('/bin/bash', launch, { cwd, env, ...user, stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void owner.kill());
  const [url] = await once(owner.stdout, 'data');
  return { owner, cwd, url: String(url).trim(), ...clientOf(String(url).trim()) };
}

/** A root file system of the system's Python and nothing else, which is reached by an absolute link. */
export function pythonOnlyImage(): string {
  const root = folderOf({ 'etc/image-name': 'tiny' });
  const python = realpathSync('/usr/bin/python3');
  const library = execFileSync(python, ['-c', 'import os; print(os.path.dirname(os.__file__), end="")']).toString();
  const extensions = readdirSync(join(library, 'lib-dynload')).map((name) => join(library, 'lib-dynload', name));
  const needed = extensions.filter((path) => /_ctypes\.|binascii/.test(path));
  const filter = (path: string) => !/\/(test|config-.*|__pycache__|(site|dist)-packages|sitecustomize\.py)$/.test(path);
  for (const path of new Set([python, library, ...librariesOf(python, ...needed)])) {
    cpSync(path, join(root, path), { recursive: true, dereference: true, filter });
  }
  symlinkSync(python, join(root, 'usr/bin/python3'));
  execFileSync('chmod', ['-R', 'a+rX', root]);
  return root;
}

/** The host image shows only the system's folders, so a Node that is installed elsewhere is copied into an image. */
export function imageWithNode(): string {
  const node = realpathSync(process.execPath);
  if (/^\/usr\/(local\/)?bin\//.test(node)) return 'host';
  const root = pythonOnlyImage();
  for (const path of [node, ...librariesOf(node)]) cpSync(path, join(root, path), { dereference: true });
  symlinkSync(node, join(root, 'usr/bin/node'));
  execFileSync('chmod', ['-R', 'a+rX', root]);
  return root;
}

function librariesOf(...programs: string[]): string[] {
  return execFileSync('ldd', programs, { encoding: 'utf8' }).match(/\/\S+(?= \(0x)/g) ?? [];
}

export async function loopbackServer(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Scripts whose output and exit status must be the same in the sandbox as under a fresh `python3`. */
export const PYTHON_MANNERS = [
  'import sys; print(__name__, sys.argv, sorted(globals()), sys.path[0] == __file__.rpartition("/")[0])',
  'def f():\n  1 / 0\ntry: f()\nexcept Exception as e: raise ValueError("é") from e',
  'def f(:',
  'import sys; sys.exit("why")',
  'import sys; sys.exit(259)',
  'raise SystemExit',
  'raise KeyboardInterrupt',
  'import os; print("lost"); os._exit(4)',
  'import os, signal; os.kill(os.getpid(), signal.SIGTERM)',
  'import sys; print(input(), sys.stdin.read(), repr(open(0).read())); input()',
  'import atexit, sys; atexit.register(print, "bye"); sys.exit(2)',
  'import atexit, threading, time\natexit.register(print, "last")\nthreading.Timer(0.1, print, ["late"]).start()',
  'import threading, time; threading.Thread(target=time.sleep, args=[60], daemon=True).start()',
  'word = "gone"\nclass A:\n  def __del__(self): print(word)\na = A()',
  'out = open(1, "w", closefd=False)\ndef f(): pass\nout.write("never closed")',
  'import sys, io; print("before"); sys.stdout = io.StringIO(); print("after")',
  'import sys; sys.excepthook = lambda *a: print("hooked", sys.exc_info()[0]); 1 / 0',
  'import multiprocessing as m\ndef f(x): return x * x\nwith m.Pool(2) as p: print(p.map(f, [2, 3]))',
  'from concurrent.futures import ThreadPoolExecutor as T; T().submit(print, "pooled")',
  'import unittest\nclass T(unittest.TestCase):\n  def test(self): print("ran")\nunittest.main(testRunner=unittest.TextTestRunner(open("/dev/null", "w")))',
  'import ctypes; ctypes.CDLL(None).printf(b"from C")',
  'open("/dev/stderr", "w").write("reopened")',
  'def f(x: int): pass\nprint(f.__annotations__)',
];
