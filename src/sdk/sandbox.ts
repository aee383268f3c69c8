// Runs model-written code: in the deployment's sandbox, or in a subprocess if there is none.
import { outage } from '../contract/plugin-signals.ts';
import { callService, endpointOf } from './service.ts';
import { runInSubprocess } from './subprocess.ts';

export interface RunOptions {
  /** `python` by default; or `bash`, `nodejs`, `cpp`. */
  language?: string;
  stdin?: string;
  /** Put in the program's working directory, by relative path. */
  files?: Record<string, string | Uint8Array>;
  fetchFiles?: string[];
  /** Seconds; 10 by default. */
  timeout?: number;
  memoryMb?: number;
}

/** What the code did. That the sandbox failed is never a result: it throws a `Fault`. */
export interface RunResult {
  /** It compiled, and exited with 0 in time. */
  ok: boolean;
  timedOut: boolean;
  exitCode: number | null;
  /** The compiler's, if it did not compile. */
  stdout: string;
  stderr: string;
  files: Record<string, Buffer>;
}

interface Stage {
  status: string;
  return_code: number | null;
  stdout: string | null;
  stderr: string | null;
}

interface FusionReply {
  status: string;
  message: string;
  compile_result: Stage | null;
  run_result: Stage | null;
  files: Record<string, string>;
}

export async function runCode(code: string, options: RunOptions = {}): Promise<RunResult> {
  const { language = 'python', stdin = '', files = {}, fetchFiles = [], timeout = 10, memoryMb = -1 } = options;
  const stray = [...Object.keys(files), ...fetchFiles].find((path) => /^$|^\/|\0|(^|\/)\.\.(\/|$)/.test(path));
  if (stray !== undefined) throw new RangeError(`"${stray}" is not a path inside the working directory.`);
  if (!endpointOf('sandbox')) return runInSubprocess(code, { language, stdin, files, fetchFiles, timeout });
  const reply = await callService<FusionReply>('sandbox', '/run_code', {
    code,
    language,
    stdin,
    fetch_files: fetchFiles,
    compile_timeout: 30,
    run_timeout: timeout,
    memory_limit_MB: memoryMb,
    files: Object.fromEntries(
      Object.entries(files).map(([path, content]) => [path, Buffer.from(content).toString('base64')]),
    ),
  });
  const stage = reply.run_result ?? reply.compile_result;
  if (!stage || !['Success', 'Failed'].includes(reply.status)) throw outage('sandbox', String(reply.message));
  return {
    ok: reply.status === 'Success',
    timedOut: stage.status === 'TimeLimitExceeded',
    exitCode: stage.return_code,
    stdout: stage.stdout ?? '',
    stderr: stage.stderr ?? '',
    files: Object.fromEntries(
      Object.entries(reply.files).map(([path, content]) => [path, Buffer.from(content, 'base64')]),
    ),
  };
}
