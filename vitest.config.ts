import { defineConfig } from 'vitest/config';

const patient = { testTimeout: 120_000, hookTimeout: 900_000, expect: { poll: { timeout: 30_000, interval: 100 } } };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { name: 'unit', include: ['src/**/*.test.ts'], testTimeout: 30_000 } },
      { test: { name: 'system', include: ['test/*.test.ts'], ...patient } },
      { test: { name: 'full', include: ['test/full/*.test.ts'], ...patient, testTimeout: 600_000 } },
    ],
  },
});
