// Translates between Sandbox Fusion's messages and the fork server's. The fork server knows commands, not languages.
import { posix } from 'node:path';
import { formatBytes } from '../text/sizes.ts';
import { COMPILER_MEMORY_MB, DEFAULT_MEMORY_MB, RUN_LIMITS } from './limits.ts';
import type { RunRequest, RunResponse, StepResult } from './protocol.ts';

type Command = [program: string, ...args: string[]];

const LANGUAGES: Record<string, { source: string; compile?: Command; run: Command }> = {
  python: { source: '_program.py', run: ['python3', '_program.py'] },
  bash: { source: '_program.sh', run: ['bash', '_program.sh'] },
  nodejs: { source: '_program.js', run: ['node', '_program.js'] },
  cpp: {
    source: '_program.cpp',
    compile: ['g++', '-std=c++17', '-O2', '-pthread', '_program.cpp', '-o', '_program'],
    run: ['./_program'],
  },
};

interface Step {
  name: 'compile' | 'run';
  command: Command;
  stdin: string;
  seconds: number;
  memoryBytes: number;
}

/** What the fork server is asked to do for one request. */
export interface RunPlan {
  toolchain: string;
  /** Path to base64. */
  files: Record<string, string>;
  steps: Step[];
  fetch: string[];
  limits: typeof RUN_LIMITS;
}

/** The fork server's answer to a plan. */
export type RunReport =
  | { error: string }
  | { results: Partial<Record<Step['name'], StepResult>>; files: Record<string, string>; tooLarge: string[] };

export function planFor(request: RunRequest): RunPlan {
  const language = LANGUAGES[request.language];
  if (!language) throw new Error(`it runs ${Object.keys(LANGUAGES).join(', ')}, and not ${request.language}`);
  const { source, compile, run } = language;
  const memoryMb = request.memory_limit_MB > 0 ? request.memory_limit_MB : DEFAULT_MEMORY_MB;
  const stdin = request.stdin ?? '';
  const steps: Step[] = [
    { name: 'run', command: run, stdin, seconds: request.run_timeout, memoryBytes: memoryMb * 2 ** 20 },
  ];
  if (compile) {
    const memoryBytes = COMPILER_MEMORY_MB * 2 ** 20;
    steps.unshift({ name: 'compile', command: compile, stdin: '', seconds: request.compile_timeout, memoryBytes });
  }
  const given = Object.entries(request.files).flatMap(([path, content]) =>
    content === null ? [] : [[posix.normalize(checkedPath(path)), checkedBase64(path, content)]],
  );
  return {
    toolchain: (compile ?? run)[0],
    files: { ...Object.fromEntries(given), [source]: Buffer.from(request.code).toString('base64') },
    steps,
    fetch: request.fetch_files.map(checkedPath),
    limits: RUN_LIMITS,
  };
}

export function responseTo(report: RunReport): RunResponse {
  if ('error' in report) throw new Error(report.error);
  const { results, files, tooLarge } = report;
  return {
    status: results.run?.return_code === 0 ? 'Success' : 'Failed',
    message: tooLarge.length
      ? `Not fetched, being over ${formatBytes(RUN_LIMITS.fetchBytes)} in all: ${tooLarge.join(', ')}.`
      : '',
    compile_result: results.compile ?? null,
    run_result: results.run ?? null,
    executor_pod_name: null,
    files,
  };
}

function checkedPath(path: string): string {
  if (path && !path.startsWith('/') && !path.includes('\0') && !path.split('/').includes('..')) return path;
  throw new Error(`the path ${JSON.stringify(path)} is not inside the run's directory`);
}

function checkedBase64(path: string, content: string): string {
  const compact = content.replace(/\s+/g, '');
  if (compact.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(compact)) return compact;
  throw new Error(`the content of ${JSON.stringify(path)} is not base64`);
}
