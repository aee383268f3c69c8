import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { lstat, mkdir, open, readFile, writeFile } from 'node:fs/promises';
import { constants, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { outage } from '../contract/plugin-signals.ts';
import { findProgram } from '../files/paths.ts';
import { withTemporaryFolder } from '../files/trees.ts';
import { killGroup } from '../isolation/kill-group.ts';
import type { RunOptions, RunResult } from './sandbox.ts';

const MAX_OUTPUT_BYTES = 1024 * 1024;
const TOOLCHAINS: Record<string, { program: string; file: string; command: string }> = {
  python: { program: 'python3', file: '_program.py', command: 'exec python3 _program.py' },
  bash: { program: 'bash', file: '_program.sh', command: 'exec bash _program.sh' },
  nodejs: { program: 'node', file: '_program.js', command: 'exec node _program.js' },
  cpp: {
    program: 'g++',
    file: '_program.cpp',
    command: 'g++ -std=c++17 -O2 -pthread -o _program _program.cpp && exec ./_program',
  },
};

/** The fallback with no sandbox. It limits time and output, and isolates nothing from its caller. */
export function runInSubprocess(code: string, options: Required<Omit<RunOptions, 'memoryMb'>>): Promise<RunResult> {
  const { language, stdin, files, fetchFiles, timeout } = options;
  const toolchain = TOOLCHAINS[language];
  if (!toolchain) throw new RangeError(`"${language}" is not one of ${Object.keys(TOOLCHAINS).join(', ')}.`);
  if (!findProgram(toolchain.program)) throw outage('sandbox', `there is nothing here to run ${language} with`);

  return withTemporaryFolder(tmpdir(), async (dir) => {
    const cwd = join(dir, 'work');
    for (const [path, content] of Object.entries({ ...files, [toolchain.file]: code })) {
      await mkdir(dirname(join(cwd, path)), { recursive: true });
      await writeFile(join(cwd, path), content);
    }
    await writeFile(join(dir, 'stdin'), stdin);
    const stdio = [
      openSync(join(dir, 'stdin'), 'r'),
      openSync(join(dir, 'stdout'), 'w'),
      openSync(join(dir, 'stderr'), 'w'),
    ];
    const env = { PATH: process.env.PATH, HOME: cwd, TMPDIR: cwd, LANG: 'C.UTF-8' };
    // `ulimit -f` counts blocks of 512 bytes, and bounds what a program that prints for ever can put on the disk.
    // The sleeper ends it should this process be killed first.
    const child = spawn(
      '/bin/sh',
      ['-c', `ulimit -f 262144; (sleep ${timeout + 5}; kill -9 0) & ${toolchain.command}`],
      {
        cwd,
        env,
        stdio,
        detached: true,
      },
    );
    for (const fd of stdio) closeSync(fd);

    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = child.kill('SIGKILL');
    }, timeout * 1000);
    const [exit, signal] = (await once(child, 'exit')
      .catch(notStarted)
      .finally(() => clearTimeout(timer))) as [number | null, NodeJS.Signals];
    killGroup(child.pid);
    const exitCode = timedOut ? null : (exit ?? -constants.signals[signal]);
    const [stdout = '', stderr = ''] = await Promise.all(
      ['stdout', 'stderr'].map((name) => readOutput(join(dir, name))),
    );
    return { ok: exitCode === 0, timedOut, exitCode, stdout, stderr, files: await fetchFrom(cwd, fetchFiles) };
  });
}

function notStarted(error: Error): never {
  throw outage('sandbox', `no process could be started: ${error.message}`);
}

async function readOutput(path: string): Promise<string> {
  const file = await open(path).catch(() => undefined);
  if (!file) return '';
  const { buffer, bytesRead } = await file.read(Buffer.alloc(MAX_OUTPUT_BYTES + 1)).finally(() => file.close());
  return (
    buffer.toString('utf8', 0, Math.min(bytesRead, MAX_OUTPUT_BYTES)) +
    (bytesRead > MAX_OUTPUT_BYTES ? '\n[output cut]' : '')
  );
}

async function fetchFrom(dir: string, paths: string[]): Promise<Record<string, Buffer>> {
  const files: Record<string, Buffer> = {};
  for (const path of paths) {
    const stats = await lstat(join(dir, path)).catch(() => undefined);
    // The code may have made the file unreadable, which must not let it turn a wrong answer into a fault.
    const content = stats?.isFile() && (await readFile(join(dir, path)).catch(() => undefined));
    if (content) files[path] = content;
  }
  return files;
}
