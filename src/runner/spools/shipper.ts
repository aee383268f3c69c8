import { type EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Obstacle } from '../../client/call-failures.ts';
import type { RunnerClient } from '../../client/runner-client.ts';
import type { StreamKind } from '../../contract/api/ingest.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { BATCH_BYTES, readSpoolBytes, sizeOfSpool } from '../../files/spool.ts';

/** A batch has a cost of its own, its commit above all, so records are left to gather. */
const GATHERING_MS = 250;
const RETRY_PAUSE_MS = 500;

export interface Stream {
  kind: StreamKind;
  sender: string;
  file: string;
  /** How far the server is known to have stored it. */
  position: number;
}

export function runnerStreams(spoolFiles: Partial<Record<StreamKind, string>>): Stream[] {
  return Object.entries(spoolFiles).map(([kind, file]) => ({
    kind: kind as StreamKind,
    sender: 'runner',
    file,
    position: 0,
  }));
}

export function backlogOf({ file, position }: Stream): number {
  return sizeOfSpool(file) - position;
}

/**
 * Ships until `signal` aborts, through any outage. It throws only if the server no longer knows this run. Each stream
 * goes at its own pace, so that a flood in one delays no other. The log is being watched, and goes when `log` grows.
 */
export async function keepShipping(
  server: RunnerClient,
  streams: Stream[],
  log: EventEmitter<{ grown: [] }>,
  signal: AbortSignal,
  onObstacle: (error: Obstacle) => void,
): Promise<void> {
  const pause = (ms: number) => sleep(ms, undefined, { signal }).catch(() => {});
  const untilWorthSending = (stream: Stream, hasShipped: boolean) => {
    const backlog = backlogOf(stream);
    if (hasShipped && backlog >= (stream.kind === 'logs' ? 1 : BATCH_BYTES)) return undefined;
    return stream.kind === 'logs' && backlog <= 0
      ? once(log, 'grown', { signal }).catch(() => {})
      : pause(GATHERING_MS);
  };
  await Promise.all(
    streams.map(async (stream) => {
      while (!signal.aborted) {
        try {
          await untilWorthSending(stream, await shipBatch(server, stream));
        } catch (error) {
          if (error instanceof TrainplaneError && error.code === 'unauthenticated') throw error;
          if (error instanceof Obstacle) onObstacle(error);
          await pause(RETRY_PAUSE_MS);
        }
      }
    }),
  );
}

/** Sends each stream's next batch. False once all are through. */
export async function shipOneRound(server: RunnerClient, streams: Stream[]): Promise<boolean> {
  let hasShipped = false;
  for (const stream of streams) hasShipped = (await shipBatch(server, stream)) || hasShipped;
  return hasShipped;
}

async function shipBatch(server: RunnerClient, stream: Stream): Promise<boolean> {
  const { kind, sender, file, position: start } = stream;
  const lines = await readSpoolBytes(file, start);
  if (lines.length === 0) return false;
  stream.position = (await server.send(kind, { sender, start }, lines)).position;
  return true;
}
