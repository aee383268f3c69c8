import { randomBytes } from 'node:crypto';
import type { Readable } from 'node:stream';

/** A status and a path. */
const MAX_NOTE_BYTES = 8192;

export const newMark = (): string => randomBytes(12).toString('hex');

/**
 * Output that is cut into replies by `\0<mark><note>\0`. It is read only while a reply is awaited, so a process that
 * prints in between is held up, and costs the episode server nothing.
 */
export class MarkedStream {
  readonly #stream: Readable;
  #unread: Buffer = Buffer.alloc(0);
  #awaited?: { mark: Buffer; onOutput(chunk: Buffer): void; resolve(note: string): void };

  constructor(stream: Readable) {
    this.#stream = stream;
    stream.pause().on('error', () => {});
    stream.on('data', (chunk: Buffer) => {
      this.#unread = this.#unread.length > 0 ? Buffer.concat([this.#unread, chunk]) : chunk;
      this.#scan();
    });
  }

  /** Resolves to the note after the mark. It never does if the mark never comes. */
  until(mark: string, onOutput: (chunk: Buffer) => void): Promise<string> {
    return new Promise((resolve) => {
      this.#awaited = { mark: Buffer.from(`\0${mark}`), onOutput, resolve };
      this.#stream.resume();
      this.#scan();
    });
  }

  /** Gives up on the mark, and hands on what was held back in case it began one. */
  abandon(): void {
    this.#pass(this.#unread.length);
    this.#awaited = undefined;
    this.#stream.pause();
  }

  #scan(): void {
    if (!this.#awaited) return void this.#stream.pause();
    const { mark, resolve } = this.#awaited;
    const start = this.#unread.indexOf(mark);
    this.#pass(start >= 0 ? start : Math.max(0, this.#unread.length - mark.length));
    if (start < 0) return;
    const end = this.#unread.indexOf(0, mark.length);
    if (end < 0 && this.#unread.length < MAX_NOTE_BYTES) return;
    resolve(this.#unread.toString('utf8', mark.length, Math.max(end, 0)));
    this.#unread = this.#unread.subarray(Math.max(end + 1, mark.length));
    this.#awaited = undefined;
    this.#stream.pause();
  }

  #pass(bytes: number): void {
    if (bytes > 0) this.#awaited?.onOutput(this.#unread.subarray(0, bytes));
    this.#unread = this.#unread.subarray(bytes);
  }
}
