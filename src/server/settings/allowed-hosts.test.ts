import { expect, test } from 'vitest';
import { isHostAllowed, parseHostRule } from './allowed-hosts.ts';

const ALLOWED = ['Grader.example', 'pinned.example:443', '*.team.example', '[::1]', 'bücher.example'];

test.each([
  'https://grader.example/verify',
  'http://GRADER.example.:8080/',
  'https://pinned.example/',
  'https://a.b.team.example/',
  'http://[0:0:0:0:0:0:0:1]:9/',
  'https://xn--bcher-kva.example/',
])('%s is allowed', (url) => {
  expect(isHostAllowed(url, ALLOWED)).toBe(true);
  expect(isHostAllowed(url, [])).toBe(false);
});

test.each([
  'https://grader.example.other.example/',
  'https://othergrader.example/',
  'https://sub.grader.example/',
  'https://grader.example@other.example/',
  'https://other.example/grader.example',
  'https://other.example\\@grader.example/',
  'http://pinned.example/',
  'https://team.example/',
  'https://myteam.example/',
  'ftp://grader.example/',
  'grader.example',
])('%s is not', (url) => {
  expect(isHostAllowed(url, ALLOWED)).toBe(false);
});

test.each(['*', '', 'https://grader.example', 'grader.example/verify', 'a*.example'])('"%s" is no rule', (entry) => {
  expect(parseHostRule(entry)).toBeUndefined();
});
