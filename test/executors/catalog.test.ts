// An executor that exists only here is added to the list, and nothing else is changed.
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import type { RunnerConfig } from '../../src/contract/api/runner-config.ts';
import { type SubmissionInput, submission } from '../../src/contract/api/submission.ts';
import type { ExecutorDefinition } from '../../src/executors/definition.ts';
import { digestOf } from '../../src/files/digest.ts';
import { homeLayout } from '../../src/installation/home.ts';
import { findRecipe, identityOf } from '../../src/recipes/catalog/catalog.ts';
import { requireUser } from '../../src/server/accounts/users.ts';
import { admit } from '../../src/server/admission/admission.ts';
import { draftSubmission } from '../../src/server/admission/submit.ts';
import { openServices } from '../../src/server/open-services.ts';
import { checkExecutors } from '../../src/server/queue/executor-health.ts';
import { reconcile } from '../../src/server/queue/reconcile.ts';
import { schedule } from '../../src/server/queue/schedule.ts';
import { enqueue } from '../../src/server/runs/lifecycle.ts';
import { settingsSchema } from '../../src/server/settings/schema.ts';
import { folderOf } from '../support/files.ts';

const started = vi.hoisted((): RunnerConfig[] => []);

vi.mock('../../src/executors/catalog/list.ts', async (original) => {
  const catalog = await original<typeof import('../../src/executors/catalog/list.ts')>();
  const { CONTAINER_SETTINGS } = await import('../../src/executors/definition.ts');
  const toy: ExecutorDefinition<{ region: string; bubblewrap: boolean }> = {
    name: 'toy',
    capabilities: {
      runsOnServer: false,
      usesServerGpus: false,
      usesContainers: true,
      allocatesCpusAndMemory: false,
      queuesNodes: true,
      exportsImages: false,
    },
    settings: z.strictObject({ ...CONTAINER_SETTINGS, region: z.string().default('north') }),
    profileKeys: { rack: z.int().optional() },
    create: ({ region }) => ({
      pollMs: 0,
      start: async (_, config) => void started.push(config),
      inspect: async () => ({ runner: 'absent' }),
      destroy: async () => true,
      objection: async ({ resources }) => (resources.gpus > 8 ? 'it has 8 GPUs' : undefined),
      check: async () => `It is raining in the ${region}.`,
    }),
  };
  return { ...catalog, EXECUTORS: [...catalog.EXECUTORS, toy] };
});

const SETTINGS = {
  admin_user: 'ann',
  public_url: 'http://127.0.0.1:1',
  executors: { toy: { region: 'south', runner_image: 'runner:1' } },
  profiles: { racks: { executor: 'toy', nodes: 3, gpus_per_node: 4, image: 'train:1', rack: 7 } },
};

async function openServer() {
  const home = homeLayout(folderOf({ 'server.yaml': JSON.stringify(SETTINGS), 'state/.keep': '' }));
  const services = await openServices(home, {});
  onTestFinished(() => services.db.destroy());
  const user = await requireUser(services.db, 'ann');
  const { name, digest } = identityOf(findRecipe('custom/custom'));
  const request: SubmissionInput = {
    operation: 'train',
    project: 'toys',
    experiment: 'first',
    package_digest: digestOf(''),
    recipe: { name, digest },
    config: 'train: python3 train.py',
    provenance: { core_version: '0' },
  };
  const admitOn = async (profile: string) => {
    const parsed = submission.parse({ ...request, profiles: [profile] });
    return (await admit(services, user, (applicant) => draftSubmission(applicant, parsed))).spec;
  };
  return { services, admitOn };
}

test.each([
  [{ executors: { toy: { region: 1 } } }, 'expected string'],
  [{ profiles: { a: { executor: 'toy', rack: 'top' } } }, 'expected number'],
  [{ profiles: { a: { rack: 7 } } }, 'set "executor" to toy'],
  [{ profiles: { a: { executor: 'toy', cpus: 2 } } }, 'the toy executor has no use for it'],
  [{ profiles: { a: { image: 'train:1' } } }, 'docker or kubernetes or toy'],
])("the settings follow a new executor's definition, and refuse %j", (settings, words) => {
  expect(settingsSchema.safeParse(settings).error?.issues).toMatchObject([{ message: expect.stringContaining(words) }]);
});

test('a job on a new executor is admitted and started by its capabilities', async () => {
  const { services, admitOn } = await openServer();
  expect(await checkExecutors(services)).toContainEqual({ executor: 'toy', problem: 'It is raining in the south.' });
  await expect(admitOn('racks:12')).rejects.toThrow('The toy executor cannot run this (it has 8 GPUs)');

  const spec = await admitOn('racks:8');
  expect(spec).toMatchObject({
    isolation: 'container',
    containers: { image: 'train:1', runner_image: 'runner:1', bubblewrap: false },
    resources: { executor: 'toy', nodes: 2, requests: [{ gpus: 4, rack: 7 }] },
  });

  await enqueue(services.db, services.presence.id, spec);
  await schedule(services);
  const run = await services.db.selectFrom('runs').selectAll().executeTakeFirstOrThrow();
  expect(JSON.parse(run.gpu_grant).indexes).toEqual([]);
  await reconcile(services, run);
  expect(started).toMatchObject([{ runId: spec.run_id, server: { url: SETTINGS.public_url }, nodesMayQueue: true }]);
});
