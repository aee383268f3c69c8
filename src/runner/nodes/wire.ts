// What a runner and its nodes' agents say to each other: JSON lines over TCP. A node is told nothing that its trainer
// may not know, since in a container the two are one user.
import type { Socket } from 'node:net';
import type { AlertRecord } from '../../contract/api/alerts.ts';
import type { OutsideCause, Report } from '../../contract/api/ingest.ts';
import { onLines } from '../../files/lines.ts';
import type { TreeExit } from '../../isolation/process-tree.ts';
import type { TrainerConfig } from '../trainer/trainer-config.ts';

export interface Hello {
  type: 'hello';
  token: string;
  rank: number;
  /** This node's, on the way to the runner. */
  address: string;
  freePort: number;
  /** The GPUs that its engine gave it, where that says so by CUDA_VISIBLE_DEVICES. */
  devices: string[];
}

export type FromNode =
  | Hello
  | { type: 'output'; text: string }
  | { type: 'notice'; line: string }
  | { type: 'alert'; alert: AlertRecord }
  | { type: 'hardware'; report: Report }
  | { type: 'interrupt'; state: 'stopped' | 'failed'; reason: string; cause?: OutsideCause }
  /** None of its trainer's processes is left. */
  | ({ type: 'exited' } & TreeExit);

/** A runner that was started before an upgrade may be given agents of the newer build, so these keys never change. */
export type ToNode = { type: 'start'; order: TrainerConfig; serverUrl?: string } | { type: 'stop'; graceMs: number };

const KEEP_ALIVE_MS = 30_000;

/** Gives the function that sends. That is false while the other side has not caught up. */
export function openWire<In, Out>(socket: Socket, onMessage: (message: In) => void): (message: Out) => boolean {
  socket.setNoDelay().setKeepAlive(true, KEEP_ALIVE_MS);
  // 'close' follows, and both sides act on that.
  socket.on('error', () => {});
  onLines(socket, (line) => {
    try {
      if (!socket.destroyed) onMessage(JSON.parse(line));
    } catch {
      socket.destroy();
    }
  });
  return (message) => socket.write(`${JSON.stringify(message)}\n`);
}
