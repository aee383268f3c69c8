import { expect, test } from 'vitest';
import { flattenKeys, formatOverrides, refuseDecidedKeys } from './overrides.ts';

test('nested and dotted keys become dotted, and what --set nests wins', () => {
  const config = { a: { b: 1, 'c.d': [{ e: 2 }], '+new': null }, 'a.b': 2, '++x': { y: true }, empty: {} };
  expect(flattenKeys(config, 'config.yaml')).toEqual({ 'a.b': 1, 'a.c.d': [{ e: 2 }], '+a.new': null, '++x.y': true });
});

test.each(['a=b', '--multirun', 'a b', '~a', 'a..b'])('the key %j is refused', (key) => {
  expect(() => flattenKeys({ [key]: 1 }, 'config.yaml')).toThrow(`config.yaml: "${key}" cannot be passed`);
});

test.each([
  [1e-7, '1.0e-7', '1.0e-7'],
  [-Infinity, '-inf', '-.inf'],
  ['007', '"007"', '"007"'],
  ['a\\b "c"\n\\', '"a\\b \\"c\\"\n\\\\"', '"a\\\\b \\"c\\"\\n\\\\"'],
  [[null, { 'a b': 'x,y' }], '[null,{a\\ b: "x,y"}]', '[null,{"a b": "x,y"}]'],
])('%j is spelt for each dialect', (value, hydra, omegaconf) => {
  expect(formatOverrides({ key: value, absent: undefined }, 'hydra')).toEqual([`key=${hydra}`]);
  expect(formatOverrides({ key: value }, 'omegaconf')).toEqual([`key=${omegaconf}`]);
});

const check = (override: string) =>
  refuseDecidedKeys([override], { 'data.files': 'Use --environment.' }, 'The profile');

test.each(['data.files=x', '++data.files=x', '~data.files', 'data.files.0=x', 'data={files:x}', '+other@data=x'])(
  '%s touches a decided key',
  (override) => {
    expect(() => check(override)).toThrow(/^The profile sets data.*, which the platform decides. Use --environment.$/);
  },
);

test.each(['data.files_cache=x', 'data.size=a@data.files', 'other.data.files=x'])('%s does not', (override) => {
  expect(() => check(override)).not.toThrow();
});
