import { expect, test } from 'vitest';
import { isImageAllowed } from './allowed-images.ts';

test.for([
  ['python:3.12-slim', 'python:*', true],
  ['python:3x12', 'python:3.12', false],
  ['evil.example/python:3', 'python:*', false],
  ['ghcr.io/team/a/b:1', 'ghcr.io/team/*', true],
  ['/srv/images/a.tar', '/srv/images/*', true],
  ['/srv/images/../../root', '/srv/images/*', false],
  ['/root', '*', false],
  ['host', '*', false],
  ['host', 'host', true],
] as const)('whether %s is allowed by %s is %s', ([image, rule, expected]) => {
  expect(isImageAllowed(image, [rule])).toBe(expected);
});
