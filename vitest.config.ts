import { defineConfig } from 'vitest/config';

/** These only end a test that hangs. They are several times what a busy machine needs. */
const patient = { testTimeout: 400_000, hookTimeout: 900_000, expect: { poll: { timeout: 90_000, interval: 100 } } };

/** The suites that are about what the server stores. `.ci/full` adds the others that start one. */
const ON_POSTGRES_TOO = process.env.ALL_ON_POSTGRES
  ? ['test/*.test.ts', '!test/{backup,replicas}.test.ts']
  : ['test/{access,console-api,evaluation,registry}.test.ts'];

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { name: 'unit', include: ['src/**/*.test.ts', 'test/docs/*.test.ts'], ...patient } },
      { test: { name: 'system', include: ['test/*.test.ts'], ...patient } },
      {
        test: { name: 'postgres', include: ON_POSTGRES_TOO, globalSetup: 'test/support/postgres-setup.ts', ...patient },
      },
      { test: { name: 'full', include: ['test/full/*.test.ts'], ...patient, testTimeout: 600_000 } },
    ],
  },
});
