import { expect, test } from 'vitest';
import { scoreWithRetries } from './scoring.ts';

const scoreWith = (components: object) =>
  scoreWithRetries(() => ({ reward: 1, components: components as Record<string, number> }), 1, Date.now() + 1000);

test("a driver's boolean component is stored as a number", async () => {
  expect((await scoreWith({ format: true })).components).toEqual({ format: 1 });
});

test("a driver's component that is no number is a fault", async () => {
  await expect(scoreWith({ format: Number.NaN })).rejects.toThrow('its components are not');
});
