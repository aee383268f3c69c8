import { expect, test } from 'vitest';
import { resolveConfig } from './config.ts';
import { custom } from './custom/recipe.ts';
import { trlGrpo } from './trl/grpo.ts';

const CONFIG = 'train: python3 train.py # mine\nlr: 1.0e-7\nseed: 12345678901234567890\nscale: 2.0\nblank:\n';
const resolve = (...set: string[]) => resolveConfig(custom, { experiment: 'agent', config: CONFIG, set });

test.each([
  ['a=1e-7', 'a: 1.0e-7'],
  ['a=3E4', 'a: 3.0e+4'],
  ['a=2.0', 'a: 2.0'],
  ['a=[1, 1e-3]', 'a: [ 1, 1.0e-3 ]'],
  ['a.b=true', 'a:\n  b: true'],
  ['a=x: y # z', 'a: "x: y # z"'],
  ['a=b=c', 'a: b=c'],
  ['a=', 'a: ""'],
])('--set %s writes what PyYAML reads as meant, and respells nothing else', (assignment, line) => {
  expect(resolve(assignment).text).toBe(`${CONFIG}${line}\n`);
});

test('a key that looks misspelt is warned of, and a malformed assignment is refused', () => {
  expect(resolve('sed=1', 'lr=2').warnings).toEqual([expect.stringContaining('Did you mean "seed"?')]);
  expect(() => resolve('lr')).toThrow('write key=value');
  expect(() => resolve('lr.inner=1')).toThrow("Check the key's path");
  expect(() => resolve('train=')).toThrow('give a shell command');
});

test('--set works on a config that was indented with tabs', () => {
  const request = { experiment: 'agent', config: 'model: m\nlora:\n\tr: 4\n', set: ['lora.r=8'] };
  expect(resolveConfig(trlGrpo, request).values).toEqual({ model: 'm', lora: { r: 8 } });
});

const commandFor = (train: string) =>
  custom.command({
    operation: 'train',
    config: { train },
    resources: { overrides: ['a=1'] },
    configName: 'config.yaml',
  });

test.each([
  ['cd x && python3 t.py --name "a|b" > log\n', 'cd x && python3 t.py --name "a|b" > log "$@"'],
  ['python3 t.py "$@" | tee log', 'python3 t.py "$@" | tee log'],
])("a profile's overrides reach the command line of %j", (train, script) => {
  expect(commandFor(train)).toEqual(['/bin/sh', '-c', script, 'train', 'a=1']);
});

test.each(['python3 t.py | tee log', 'python3 t.py # note', 'for a in b; do c; done', 'python3 - <<E\nE'])(
  'overrides are not guessed into %j',
  (train) => {
    expect(() => commandFor(train)).toThrow('Write "$@"');
  },
);
