import { expect, test } from 'vitest';
import { MAX_FAILED_LOGINS, MAX_WATCHED_ADDRESSES } from '../../contract/limits.ts';
import { FailedLogins } from './failed-logins.ts';

function afterGuessing(): FailedLogins {
  const logins = new FailedLogins();
  for (let guess = 0; guess < MAX_FAILED_LOGINS; guess++) expect(logins.record('a', `${guess}`, 0)).toBeUndefined();
  return logins;
}

test('an address is throttled for the rest of its window, and no other is', () => {
  const logins = afterGuessing();
  expect(logins.record('a', 'more', 15_000)).toEqual({ retryAfterS: 45, isNew: true });
  expect(logins.record('a', 'still more', 15_000)).toEqual({ retryAfterS: 45, isNew: false });
  expect(logins.record('b', 'more', 15_000)).toBeUndefined();
  expect(logins.record('a', 'more', 60_000)).toBeUndefined();
});

test('a stale token that is sent again is no new guess', () => {
  expect(afterGuessing().record('a', '0', 0)).toBeUndefined();
});

test('the table forgets its oldest address when it is full', () => {
  const logins = afterGuessing();
  for (let other = 0; other < MAX_WATCHED_ADDRESSES; other++) logins.record(`${other}`, 'x', 0);
  expect(logins.record('a', 'more', 0)).toBeUndefined();
});
