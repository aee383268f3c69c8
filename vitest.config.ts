import { defineConfig } from 'vitest/config';

/** These only end a test that hangs. They are several times what a busy machine needs. */
const patient = { testTimeout: 400_000, hookTimeout: 900_000, expect: { poll: { timeout: 90_000, interval: 100 } } };

const SYSTEM = ['test/**/*.test.ts', '!test/{docs,full}/**'];

/** The suites that are about what the server stores. `.ci/full` adds the others that start one. */
const ON_POSTGRES_TOO = process.env.ALL_ON_POSTGRES
  ? [...SYSTEM, '!test/server/{backup,replicas}/**']
  : ['test/server/*/{access,console-api,episodes,evaluation,ingest,registry}.test.ts'];

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { name: 'unit', include: ['src/**/*.test.ts', 'test/docs/*.test.ts'], ...patient } },
      { test: { name: 'system', include: SYSTEM, ...patient } },
      {
        test: {
          name: 'postgres',
          include: ON_POSTGRES_TOO,
          globalSetup: 'test/support/deployment/postgres-setup.ts',
          ...patient,
        },
      },
      { test: { name: 'full', include: ['test/full/*.test.ts'], ...patient, testTimeout: 600_000 } },
    ],
  },
});
