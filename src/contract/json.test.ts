import { expect, test } from 'vitest';
import { parseJson, parseJsonAsWritten, stringifyJson, stringifyJsonAsWritten } from './json.ts';
import { MAX_JSON_DEPTH } from './limits.ts';

test('integers beyond 2^53 survive a round trip', () => {
  const text = '{"a":[9007199254740993,-12345678901234567890],"b":0.1234567890123456,"c":"12345678901234567890"}';
  expect(stringifyJson(parseJson(text))).toBe(text);
  expect(parseJson('9007199254740993')).toBe(9007199254740993n);
});

test("Python's bare NaN and Infinity become null, but not inside strings", () => {
  expect(parseJson('[NaN, -Infinity, "NaN \\" Infinity"]')).toEqual([null, null, 'NaN " Infinity']);
});

test('numbers can keep their spelling', () => {
  expect(stringifyJsonAsWritten(parseJsonAsWritten('[1.10, 2.0, 1e3]'))).toBe('[1.10,2.0,1e3]');
});

test.each(['{', '{"a":1,}', `"${'\\"'.repeat(100_000)}`])('what is not JSON is refused (%#)', (text) => {
  expect(() => parseJson(text)).toThrow();
});

test('a long integer survives beside NaN and millions of escapes, and what only looks like one is left alone', () => {
  const lines = '\n'.repeat(8_000_000);
  const parsed = parseJson(
    `[NaN, 12345678901234567890, ${JSON.stringify(lines)}, 1e-1234567890123456789]`,
  ) as unknown[];
  expect(parsed.map((value) => (value === lines ? 'lines' : value))).toEqual([null, 12345678901234567890n, 'lines', 0]);
  expect(parseJson('[12345678901234567890.5, "\\\\", "a 12345678901234567890"]')).toEqual([
    Number('12345678901234567890.5'),
    '\\',
    'a 12345678901234567890',
  ]);
  for (const text of ['{12345678901234567890: 1}', '012345678901234567890']) expect(() => parseJson(text)).toThrow();
});

test('a long integer changes nothing else: __proto__ is a key, the last duplicate wins, and nesting is allowed', () => {
  const long = '12345678901234567890';
  const text = `{"__proto__":{"a":${long}},"b":"${long}","c":"${long}n"}`;
  expect(stringifyJson(parseJson(text))).toBe(text);
  expect(parseJson(`{"a":${long},"a":1,"b":"1","b":${long}}`)).toEqual({ a: 1, b: BigInt(long) });
  const deep = `${'['.repeat(MAX_JSON_DEPTH)}${long}${']'.repeat(MAX_JSON_DEPTH)}`;
  expect(stringifyJson(parseJson(deep))).toBe(deep);
});
