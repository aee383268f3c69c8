/** Numbers 96-bit hashes in the order of their arrival. A million take 20 MB, outside the JavaScript heap. */
export class KeyTable {
  #keys = new Int32Array(3 * 64);
  /** Each holds a key's number plus one, or 0 if it is free. */
  #slots = new Int32Array(128);
  #size = 0;

  /** The key's number, or -1. */
  find(a: number, b: number, c: number): number {
    return (this.#slots[this.#slotOf(a, b, c)] ?? 0) - 1;
  }

  /** The key's number, which for a new key is the count of those before it. */
  add(a: number, b: number, c: number): number {
    if (3 * this.#size === this.#keys.length) this.#grow();
    const slot = this.#slotOf(a, b, c);
    if (!this.#slots[slot]) {
      this.#keys.set([a, b, c], 3 * this.#size);
      this.#slots[slot] = ++this.#size;
    }
    return (this.#slots[slot] ?? 0) - 1;
  }

  /** `add`, for a hash of at least 24 hexadecimal digits. */
  addHex(hash: string): number {
    const word = (at: number) => Number.parseInt(hash.slice(at, at + 8), 16) | 0;
    return this.add(word(0), word(8), word(16));
  }

  #slotOf(a: number, b: number, c: number): number {
    const [keys, slots] = [this.#keys, this.#slots];
    let slot = Math.imul(a ^ (b >>> 7) ^ c, 0x9e3779b1) >>> (Math.clz32(slots.length) + 1);
    for (let entry = slots[slot]; entry; entry = slots[slot]) {
      const at = 3 * (entry - 1);
      if (keys[at] === a && keys[at + 1] === b && keys[at + 2] === c) break;
      slot = (slot + 1) & (slots.length - 1);
    }
    return slot;
  }

  #grow(): void {
    const old = this.#keys;
    this.#keys = new Int32Array(2 * old.length);
    this.#slots = new Int32Array(2 * this.#slots.length);
    this.#size = 0;
    for (let at = 0; at < old.length; at += 3) this.add(old[at] ?? 0, old[at + 1] ?? 0, old[at + 2] ?? 0);
  }
}
