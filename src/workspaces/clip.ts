/** Keeps the start and the end of some output, however much there is. */
export class Clip {
  bytes = 0;
  readonly #half: number;
  readonly #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #tailBytes = 0;

  constructor(maxBytes: number) {
    this.#half = Math.ceil(maxBytes / 2);
  }

  add(chunk: Buffer): void {
    const room = Math.max(0, this.#half - this.bytes);
    this.bytes += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    this.#tail.push(chunk.subarray(room));
    this.#tailBytes += chunk.length - room;
    if (this.#tailBytes <= 2 * this.#half) return;
    this.#tail = [Buffer.concat(this.#tail).subarray(-this.#half)];
    this.#tailBytes = this.#half;
  }

  /** All of it, if it fits. */
  buffer(): Buffer {
    const cut = this.bytes - 2 * this.#half;
    const notice = cut > 0 ? [Buffer.from(`\n[${cut} bytes of output are left out here]\n`)] : [];
    return Buffer.concat([...this.#head, ...notice, Buffer.concat(this.#tail).subarray(-this.#half)]);
  }
}
