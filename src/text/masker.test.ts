import { expect, test } from 'vitest';
import { Masker } from './masker.ts';

function masking(...secrets: string[]): Masker {
  const masker = new Masker();
  masker.add(secrets);
  return masker;
}

test('the result is the same however the text is cut into three writes', () => {
  const text = 'abab ababcd x abcdef abc';
  for (let first = 0; first <= text.length; first++) {
    for (let second = first; second <= text.length; second++) {
      const masker = masking('abcd', 'cdef', 'abcdef x');
      const pieces = [text.slice(0, first), text.slice(first, second), text.slice(second)];
      expect(pieces.map((piece) => masker.push(piece)).join('') + masker.flush()).toBe('abab ab*** x *** abc');
    }
  }
});

test('only what could start a secret is held back', () => {
  expect(masking('secret').push('progress 50% se')).toBe('progress 50% ');
});

test('a secret is also found quoted, and line by line', () => {
  const masker = masking(`it's "x"`, 'BEGIN\nthe-first-long-line\nEND');
  expect(masker.mask(`{"a":"it's \\"x\\""} 'it'\\''s "x"' > the-first-long-line END`)).toBe(
    `{"a":"***"} '***' > *** END`,
  );
});
