import { expect, test } from 'vitest';
import { Recovery } from './recovery.ts';

const endsAt = (recovery: Recovery, outcomes: number) =>
  Array.from({ length: outcomes }, (_, at) => at + 1).filter(() => recovery.succeed());

test('an alert is raised once, and ends once after an unbroken streak that doubles each time', () => {
  const recovery = new Recovery();
  recovery.stumble();
  expect(endsAt(recovery, 1000)).toEqual([]);
  expect(recovery.fail()).toBe(true);
  expect(endsAt(recovery, 199)).toEqual([]);
  expect(recovery.fail()).toBe(false);
  expect(endsAt(recovery, 199)).toEqual([]);
  recovery.stumble();
  expect(endsAt(recovery, 1000)).toEqual([200]);
  expect(recovery.fail()).toBe(true);
  expect(endsAt(recovery, 1000)).toEqual([400]);
});
