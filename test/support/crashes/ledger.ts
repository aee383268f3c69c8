import { EventEmitter, once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { onLines } from '../../../src/files/lines.ts';

export interface HeardEpisode {
  /** How many of its steps were answered. */
  steps?: number;
  reward?: number;
  hasFaulted?: boolean;
}

/** What one start of a job says that it did, and was told. */
export interface Account {
  runId: string;
  /** By `train_step`, which no two of a job's episodes share. */
  episodes: Map<number, HeardEpisode>;
  printed: number;
  /** The lines that the job has read back from its log. */
  logged: number[];
  /** The rounds whose metric and sample were flushed. */
  reported: number[];
  isDone: boolean;
}

export function emptyAccount(): Account {
  return { runId: '', episodes: new Map(), printed: 0, logged: [], reported: [], isDone: false };
}

/** Jobs write here over a socket, so that no fault of the platform's, or of its disks, touches the evidence. */
export class Ledger extends EventEmitter<{ 'mid-play': []; 'job end': [] }> {
  readonly accounts: Account[] = [];
  readonly #listener = createServer((socket) => this.#listenTo(socket));

  get port(): number {
    return (this.#listener.address() as AddressInfo).port;
  }

  async listen(): Promise<void> {
    await once(this.#listener.listen(0, '127.0.0.1'), 'listening');
  }

  close(): void {
    this.#listener.close();
  }

  #listenTo(socket: Socket): void {
    const account = emptyAccount();
    this.accounts.push(account);
    socket.on('error', () => {});
    onLines(socket, (line) => {
      const { episode, reported, ...facts } = JSON.parse(line);
      if (episode) account.episodes.set(episode, { ...account.episodes.get(episode), ...facts });
      else if (reported) account.reported.push(reported);
      else Object.assign(account, facts);
      if (episode) this.emit('mid-play');
      if (facts.isDone) this.emit('job end');
    });
  }
}
