import { Readable } from 'node:stream';
import { messageOf } from '../../../contract/errors.ts';
import { KIB } from '../../../contract/limits.ts';
import type { Pod, Task } from './pod.ts';

const TIMEOUT_MS = 15 * 60_000;
const COMPLAINT_BYTES = 4 * KIB;

/** The pod's own container failed at a task, while Kubernetes and the relay did their part. */
export class TaskFailed extends Error {}

export interface Job extends Task {
  input?: AsyncIterable<Buffer> | Buffer[];
  /** Takes the output as it comes. If it throws, the task is stopped. */
  onOutput?(chunk: Buffer): unknown;
  timeoutMs?: number;
}

/** Runs a script to its end, or to its first failure. An outage is an ordinary error. */
export async function run(pod: Pod, { input = [], onOutput, timeoutMs = TIMEOUT_MS, ...task }: Job): Promise<void> {
  const running = await pod.begin({ ...task, script: `(set -e\n${task.script}\n)\nprintf '\\nstatus %d' $? >&2` });
  let [complaint, isLate, error]: [string, boolean, unknown?] = ['', false];
  let ending = pod.loss;
  if (running) {
    const abandon = (cause: unknown) => {
      error ??= cause;
      running.kill();
    };
    const timer = setTimeout(() => {
      isLate = true;
      running.kill();
    }, timeoutMs);
    const source = Readable.from(input).on('error', abandon);
    source.pipe(running.stdin);
    const listen = async () => {
      for await (const chunk of running.stderr) complaint = (complaint + chunk).slice(-COMPLAINT_BYTES);
    };
    const deliver = async () => {
      for await (const chunk of running.stdout) if (!error) await (async () => onOutput?.(chunk))().catch(abandon);
    };
    [ending] = await Promise.all([running.ended, listen(), deliver()]);
    clearTimeout(timer);
    source.destroy();
  }
  if (ending?.cause === 'outage') throw new Error(ending.problem);
  if (error) throw error instanceof Error ? error : new Error(messageOf(error));
  const [, words = complaint, status] = /^(.*)\nstatus (\d+)$/s.exec(complaint) ?? [];
  if (status === '0') return;
  // A slow node or link looks like this. A warden that the policy broke would not have stopped the task when told to.
  if (isLate && !pod.loss) throw new Error('a task in its pod ran out of time');
  const limit = ending?.cause === 'exit' ? 'was killed' : `went over its limit of ${ending?.cause}`;
  const how = isLate ? 'ran out of time' : status ? `exited with code ${status}` : limit;
  throw new TaskFailed(words.trim() ? `it ${how}:\n${words.trim()}` : `it ${how}`);
}

/** As `run`, and gives what it printed. More than `maxBytes` is a failure. */
export async function outputOf(pod: Pod, job: Job, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const onOutput = (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new TaskFailed('it printed too much');
    chunks.push(chunk);
  };
  await run(pod, { ...job, onOutput });
  return Buffer.concat(chunks);
}
