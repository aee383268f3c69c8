import { setTimeout as sleep } from 'node:timers/promises';
import type { RunnerClient } from '../client/runner-client.ts';
import type { StreamKind } from '../contract/api/ingest.ts';
import { TrainplaneError } from '../contract/errors.ts';
import { readSpool } from '../files/spool.ts';

const IDLE_PAUSE_MS = 50;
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

/** Ships until `signal` aborts, through any outage. It throws only if the server no longer knows this run. */
export async function keepShipping(server: RunnerClient, streams: Stream[], signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      if (!(await shipOneRound(server, streams))) await sleep(IDLE_PAUSE_MS);
    } catch (error) {
      if (error instanceof TrainplaneError && error.code === 'unauthenticated') throw error;
      await sleep(RETRY_PAUSE_MS);
    }
  }
}

/** Sends each stream's next batch, so that a flood in one delays no other. False once all are through. */
export async function shipOneRound(server: RunnerClient, streams: Stream[]): Promise<boolean> {
  let hasShipped = false;
  for (const stream of streams) {
    const { kind, sender, file, position: start } = stream;
    const { lines, end } = await readSpool(file, start);
    if (lines.length === 0) continue;
    stream.position = (await server.send(kind, { sender, start, end, lines })).position;
    hasShipped = true;
  }
  return hasShipped;
}
