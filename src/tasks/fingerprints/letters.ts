// A prompt that is joined to other words may begin at any character, and a hash for each would be many times the size of
// the content. So the folded characters themselves are kept, twelve bytes to a mark, and are hashed at the search.

/** Beside `BEGINS` and `ENDS`: a space or a capital starts a new word here. */
export const NEW_WORD = 4;

/** A byte below this one describes the boundary before the next character. Zero is padding. */
const FIRST_CHARACTER = 8;
/** The character is in the next two bytes. */
const WIDE = 0xff;
const BYTES_IN_A_MARK = 12;

export class LetterPacker {
  readonly #emit: (first: number, second: number, third: number) => void;
  readonly #fields = new Int32Array(3);
  #used = 0;

  constructor(emit: (first: number, second: number, third: number) => void) {
    this.#emit = emit;
  }

  boundary(flags: number): void {
    this.#put(flags);
  }

  letter(code: number): void {
    if (code >= FIRST_CHARACTER && code < WIDE) {
      this.#put(code);
      return;
    }
    this.#put(WIDE);
    this.#put(code >>> 8);
    this.#put(code & 0xff);
  }

  flush(): void {
    if (this.#used === 0) return;
    const fields = this.#fields;
    this.#emit(fields[0] ?? 0, fields[1] ?? 0, fields[2] ?? 0);
    fields[0] = fields[1] = fields[2] = this.#used = 0;
  }

  #put(byte: number): void {
    const field = this.#used >>> 2;
    this.#fields[field] = (this.#fields[field] ?? 0) | (byte << (8 * (this.#used & 3)));
    if (++this.#used === BYTES_IN_A_MARK) this.flush();
  }
}

export type LetterSink = Pick<LetterPacker, 'boundary' | 'letter'>;

export class LetterUnpacker {
  readonly #sink: LetterSink;
  #missingBytes = 0;
  #wide = 0;

  constructor(sink: LetterSink) {
    this.#sink = sink;
  }

  read(field: number): void {
    for (let shift = 0; shift < 32; shift += 8) {
      const byte = (field >>> shift) & 0xff;
      if (this.#missingBytes > 0) {
        this.#wide = ((this.#wide << 8) | byte) & 0xffff;
        if (--this.#missingBytes === 0) this.#sink.letter(this.#wide);
      } else if (byte === WIDE) this.#missingBytes = 2;
      else if (byte >= FIRST_CHARACTER) this.#sink.letter(byte);
      else if (byte > 0) this.#sink.boundary(byte);
    }
  }
}
