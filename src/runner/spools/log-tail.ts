import { rmSync } from 'node:fs';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';

const PIECE_CHARACTERS = 64 * 1024;
const SAVE_AFTER_MS = 2000;

export interface Tail {
  pieces: string[];
  leftOutBytes: number;
}

/** The latest of what a job printed past its log's limit. It is saved now and then, for a runner that recovers. */
export class LogTail {
  readonly #file: string;
  #tail: Tail | undefined;
  #bytes = 0;
  #saving: NodeJS.Timeout | undefined;

  constructor(file: string) {
    this.#file = file;
    this.#tail = readJsonFile<Tail>(file);
    for (const piece of this.#tail?.pieces ?? []) this.#bytes += Buffer.byteLength(piece);
  }

  get hasBegun(): boolean {
    return this.#tail !== undefined;
  }

  push(text: string, maxBytes: number): void {
    this.#tail ??= { pieces: [], leftOutBytes: 0 };
    const { pieces } = this.#tail;
    pieces.push((pieces.at(-1)?.length ?? PIECE_CHARACTERS) < PIECE_CHARACTERS ? pieces.pop() + text : text);
    this.#bytes += Buffer.byteLength(text);
    // Whole pieces only, so that a flood costs no copying.
    while (this.#bytes > maxBytes && pieces.length > 2) {
      const bytes = Buffer.byteLength(pieces.shift() ?? '');
      this.#bytes -= bytes;
      this.#tail.leftOutBytes += bytes;
    }
    this.#saving ??= setTimeout(() => this.#save(), SAVE_AFTER_MS).unref();
  }

  /** Hands over what is held, if anything, and forgets it once `use` has returned. */
  release(use: (tail: Tail) => void): void {
    clearTimeout(this.#saving);
    if (!this.#tail) return;
    use(this.#tail);
    this.#tail = undefined;
    rmSync(this.#file, { force: true });
  }

  #save(): void {
    this.#saving = undefined;
    try {
      writeJsonFile(this.#file, this.#tail);
    } catch {
      // The copy is only for a crash, and a full disk must not cause one.
    }
  }
}
