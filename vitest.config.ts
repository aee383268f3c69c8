import { defineConfig } from 'vitest/config';

/** These only end a test that hangs. They are several times what a busy machine needs. */
const patient = { testTimeout: 400_000, hookTimeout: 900_000, expect: { poll: { timeout: 90_000, interval: 100 } } };

const SYSTEM = ['test/**/*.test.ts', '!test/{docs,full}/**'];

/** System suites that `.ci/full` runs, since `.ci/run` has no time for them. */
const SLOW = [
  'test/cli/demo.test.ts',
  'test/cli/runtime-packages.test.ts',
  'test/environments/drivers/harbor.test.ts',
  'test/environments/drivers/reasoning-gym.test.ts',
  'test/environments/drivers/verifiers.test.ts',
  'test/environments/verifiers/math.test.ts',
  'test/environments/workers/tool-types.test.ts',
  'test/environments/workers/workspace.test.ts',
  'test/executors/slurm.test.ts',
  'test/installation/install.test.ts',
  'test/server/http/nginx.test.ts',
  'test/server/integrity/leaks.test.ts',
];

/** The suites that are about what the server stores. `.ci/full` adds the others that start one. */
const ON_POSTGRES_TOO = process.env.ALL_ON_POSTGRES
  ? [...SYSTEM, '!test/server/{backup,db,replicas}/**']
  : ['test/server/*/{access,console-api,episodes,ingest,registry,sign-in}.test.ts'];

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { name: 'unit', include: ['src/**/*.test.ts', 'test/docs/*.test.ts'], ...patient } },
      { test: { name: 'system', include: SYSTEM, exclude: SLOW, ...patient } },
      {
        test: {
          name: 'postgres',
          include: ON_POSTGRES_TOO,
          globalSetup: 'test/support/deployment/postgres-setup.ts',
          ...patient,
        },
      },
      { test: { name: 'full', include: ['test/full/*.test.ts', ...SLOW], ...patient, testTimeout: 600_000 } },
    ],
  },
});
