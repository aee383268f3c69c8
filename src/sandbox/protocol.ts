// Sandbox Fusion's `/run_code`, as it goes over the wire.
import * as z from 'zod';
import { GRACE_SECONDS, MAX_TIMEOUT_SECONDS } from './limits.ts';

const FUSION_LANGUAGES = `python pytest python_gpu cpp cuda nodejs typescript jest go go_test java junit kotlin_script
  scala csharp php bash sql rust lua R perl D_ut ruby julia verilog lean swift racket`.split(/\s+/);

const timeout = z.number().min(0).max(MAX_TIMEOUT_SECONDS).default(10);

export const RunRequest = z.object({
  code: z.string(),
  language: z.enum(FUSION_LANGUAGES),
  stdin: z.string().nullish(),
  compile_timeout: timeout,
  run_timeout: timeout,
  memory_limit_MB: z
    .int()
    .max(2 ** 20)
    .default(-1),
  files: z.record(z.string(), z.string().nullable()).default({}),
  fetch_files: z.array(z.string()).default([]),
});
export type RunRequest = z.infer<typeof RunRequest>;

const StepResult = z.object({
  status: z.enum(['Finished', 'TimeLimitExceeded', 'Error']),
  execution_time: z.number().nullable().default(null),
  return_code: z.int().nullable().default(null),
  stdout: z.string().nullable().default(null),
  stderr: z.string().nullable().default(null),
});
export type StepResult = z.infer<typeof StepResult>;

export const RunResponse = z.object({
  status: z.enum(['Success', 'Failed', 'SandboxError']),
  message: z.string().default(''),
  compile_result: StepResult.nullable().default(null),
  run_result: StepResult.nullable().default(null),
  executor_pod_name: z.string().nullable().default(null),
  files: z.record(z.string(), z.string()).default({}),
});
export type RunResponse = z.infer<typeof RunResponse>;

/** What runs the code. Whatever it throws is the sandbox's fault, never the code's. */
export interface Backend {
  /** The caller bounds how many are under way at once. */
  run(request: RunRequest): Promise<RunResponse>;
  /** Ends the runs that are under way, too. */
  close(): Promise<void>;
}

/** Answered with a 504, the one status that verl retries. */
export class Overloaded extends Error {}

export function sandboxError(message: string): RunResponse {
  return RunResponse.parse({ status: 'SandboxError', message });
}

export function timeoutMs({ compile_timeout, run_timeout }: RunRequest): number {
  return (compile_timeout + run_timeout + GRACE_SECONDS) * 1000;
}
