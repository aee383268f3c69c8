/** @typedef {{a: number, b: number}} Operands */

const parameters = {
  a: { type: 'number', description: 'The first number' },
  b: { type: 'number', description: 'The second number' },
};

export class Calculator {
  static tools = {
    add: { description: 'Gives a + b.', parameters },
    subtract: { description: 'Gives a - b.', parameters },
    multiply: { description: 'Gives a * b.', parameters },
    divide: { description: 'Gives a / b.', parameters },
  };

  /** @param {Operands} operands */
  add({ a, b }) {
    return a + b;
  }

  /** @param {Operands} operands */
  subtract({ a, b }) {
    return a - b;
  }

  /** @param {Operands} operands */
  multiply({ a, b }) {
    return a * b;
  }

  /** @param {Operands} operands */
  divide({ a, b }) {
    if (b === 0) throw new RangeError('b must not be 0.');
    return a / b;
  }
}
