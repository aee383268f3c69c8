import { expect, test } from 'vitest';
import { formatReference, parseReference } from './reference.ts';

test.each(['alice/calculator-tasks@1.0.0', 'alice/gsm8k-zh@v2', 'alice/sums', 'sums@1.0.0-rc.1', 'sums'])(
  '%s reads and prints back',
  (text) => {
    expect(formatReference(parseReference(text))).toBe(text);
  },
);

test.each(['', 'a/b/c', '../sums', 'alice/..', 'Alice/sums', '/sums', 'sums@', 'sums@latest', 'sums@1/2'])(
  '"%s" is refused',
  (text) => {
    expect(() => parseReference(text)).toThrow('owner/name@version');
  },
);
