// The one client of every server that is measured: raw `ws`, with one request in flight on each socket.
import { once } from 'node:events';
import { WebSocket } from 'ws';

export interface StepData {
  observation: { result?: { data: unknown } };
  reward: number | null;
  done: boolean;
}

export interface Move {
  frame: { type: string; data: object };
  isRight(data: StepData): boolean;
}

export type Script = (episode: number) => Move[];

const OPENED_AT_ONCE = 256;

export class Players {
  readonly #sockets: WebSocket[];
  readonly #isEcho: boolean;
  /** How many episodes have been begun. */
  played = 0;

  /** Every answer is checked. An echo's must be the request. */
  static async connect(url: string, sessions: number, { isEcho = false } = {}): Promise<Players> {
    const sockets: WebSocket[] = [];
    while (sockets.length < sessions) {
      const more = Array.from(
        { length: Math.min(OPENED_AT_ONCE, sessions - sockets.length) },
        () => new WebSocket(`${url.replace(/^http/, 'ws')}/ws`, { perMessageDeflate: false }),
      );
      await Promise.all(more.map((socket) => once(socket, 'open')));
      sockets.push(...more);
    }
    return new Players(sockets, isEcho);
  }

  private constructor(sockets: WebSocket[], isEcho: boolean) {
    this.#sockets = sockets;
    this.#isEcho = isEcho;
  }

  /** Plays so many episodes on each socket. `onAnswer` is told each message's round trip. */
  async play(script: Script, episodes: number, onAnswer?: (move: Move, ms: number) => void): Promise<void> {
    await Promise.all(
      this.#sockets.map(async (socket) => {
        for (let count = 0; count < episodes; count++) {
          for (const move of script(this.played++)) {
            const [request, sentAt] = [JSON.stringify(move.frame), performance.now()];
            socket.send(request);
            const answer = String((await once(socket, 'message'))[0]);
            onAnswer?.(move, performance.now() - sentAt);
            const { type, data } = JSON.parse(answer);
            const isRight = this.#isEcho ? answer === request : type === 'observation' && move.isRight(data);
            if (!isRight) throw new Error(`${request} was answered with ${answer}`);
          }
        }
      }),
    );
  }

  close(): void {
    for (const socket of this.#sockets) socket.close();
  }
}
