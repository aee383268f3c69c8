/** A growing list of whole numbers below 2^53, kept outside the JavaScript heap. */
export class NumberList {
  #numbers = new Float64Array(16);
  length = 0;

  push(number: number): void {
    if (this.length === this.#numbers.length) {
      const grown = new Float64Array(Math.ceil(1.5 * this.length));
      grown.set(this.#numbers);
      this.#numbers = grown;
    }
    this.#numbers[this.length++] = number;
  }

  sorted(): Float64Array {
    return this.#numbers.subarray(0, this.length).sort();
  }
}
