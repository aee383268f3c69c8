// The one client of every server that is measured: raw `ws`, with one request in flight on each socket.
import { once } from 'node:events';
import { WebSocket } from 'ws';

interface StepData {
  observation: { result?: { data: unknown } };
  reward: number | null;
  done: boolean;
}

export interface Move {
  request: string;
  isStep: boolean;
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
    await Promise.all(this.#sockets.map((socket) => this.#playOn(socket, this.#movesOf(script, episodes), onAnswer)));
  }

  *#movesOf(script: Script, episodes: number): Generator<Move, undefined> {
    for (let count = 0; count < episodes; count++) yield* script(this.played++);
  }

  /** By callbacks, as the client shares its cores with the servers and should take little from them. */
  #playOn(
    socket: WebSocket,
    moves: Generator<Move, undefined>,
    onAnswer?: (move: Move, ms: number) => void,
  ): Promise<void> {
    let onClose = () => {};
    return new Promise<void>((resolve, reject) => {
      let move: Move | undefined;
      let sentAt = 0;
      const sendNext = () => {
        move = moves.next().value;
        sentAt = performance.now();
        if (move) socket.send(move.request);
        else resolve();
      };
      onClose = () => reject(new Error('A socket was closed.'));
      socket.on('close', onClose);
      socket.on('message', (bytes) => {
        if (move) onAnswer?.(move, performance.now() - sentAt);
        const answer = String(bytes);
        const { type, data } = JSON.parse(answer);
        if (this.#isEcho ? answer === move?.request : type === 'observation' && move?.isRight(data)) sendNext();
        else reject(new Error(`${move?.request} was answered with ${answer}`));
      });
      sendNext();
    }).finally(() => socket.removeAllListeners('message').off('close', onClose));
  }

  close(): void {
    for (const socket of this.#sockets) socket.close();
  }
}
