import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { RunDetail } from '../../../src/contract/api/runs.ts';
import type { Recipe } from '../../../src/recipes/recipe.ts';
import type { Deployment } from '../deployment/deployment.ts';
import { fixture, jsonl } from '../files.ts';
import { virtualEnvironment } from '../machine/python.ts';
import { pushTinyModel } from './trainers.ts';

const SHARED = `
  torch==2.14.0 transformers==5.9.0 ray[default]==2.57.0 hydra-core==1.3.4 peft==0.21.0 tensordict==0.10.0 accelerate
  datasets torchdata TransferQueue cachetools codetiming dill fastapi jaxtyping loguru orjson pillow pybase64 pylatexenc
  uvicorn cloudpathlib xxhash zstandard skyrl-gym==0.4.0 trl==1.20.0 jmespath
`;

/** What the arguments refer to, for reading them outside a job. */
export const JOB_VARIABLES = {
  TRAINPLANE_MODEL: '/a model',
  TRAINPLANE_ROWS_DIR: '/rows',
  TUNEPLANE_OUT_DIR: '/out',
  NRL_RUN_ID: 'run-1',
};

/** What the stand-in for the GPUs was given to learn from. */
export interface Lesson {
  step: number;
  task: number;
  reply: string;
  advantage: number;
  /** How many of its tokens count in the loss. */
  tokens: number;
}

/** verl and SkyRL as released, less vLLM and the kernels, which need a GPU. One environment serves both. */
export function rayTrainers() {
  const options = { python: '3.12', withoutDependencies: ['verl==0.9.1', 'skyrl==0.5.0'] };
  return virtualEnvironment(options, ...SHARED.trim().split(/\s+/));
}

/** Takes the site offline, with two emulated nodes of one GPU, the dataset `tiny` and the environment `echo`. */
export async function prepareSite(site: Deployment, { runtimeId }: Recipe, overrides: string[]) {
  const env = await rayTrainers();
  site.configure({
    runtimes: { [runtimeId]: { python: env.VIRTUAL_ENV } },
    profiles: { h200: { gpus_per_node: 1, nodes: 2, emulated: true, overrides } },
    extra_env: { HF_HUB_OFFLINE: 1, OMP_NUM_THREADS: 1 },
    fault_action: 'warn',
  });
  await site.goOffline();
  await pushTinyModel(site, env);
  await pushEchoTasks(site, 'echo');
}

export function pushEchoTasks(site: Deployment, name: string, manifest: object = {}) {
  const tasks = (count: number, word: string) =>
    jsonl(Array.from({ length: count }, (_, index) => ({ prompt: `Say a number, ${word} ${index}.` })));
  return site.pushEnvironment(
    { name, verifier: { kind: 'plugin', entry: 'plugin/echo.py:verify' }, ...manifest },
    { 'train.jsonl': tasks(8, 'round'), 'eval.jsonl': tasks(3, 'final'), 'plugin/echo.py': fixture('plugins/echo.py') },
  );
}

/** The advantages of the replies to one task at one step, rounded. A reply with no loss is not there. */
export function advantagesOf({ out_dir }: RunDetail, step: number, task: number): Record<string, number> {
  const lines = readFileSync(join(out_dir, 'lessons.jsonl'), 'utf8').trim().split('\n');
  const lessons = lines.map((line): Lesson => JSON.parse(line));
  const learnt = lessons.filter((one) => one.step === step && one.task === task && one.tokens > 0);
  return Object.fromEntries(learnt.map(({ reply, advantage }) => [reply, Number(advantage.toFixed(3)) || 0]));
}

/** Tasks 6 and 7 are held back. The stand-in's reply to one is worth 5, and that to the other faults. */
export async function expectValidationApart(site: Deployment, { run_id }: RunDetail, steps: number[]): Promise<void> {
  const [scored] = await site.api().episodes(run_id, { status: 'scored', validation: false, limit: 1 });
  const usage = { prompt_tokens: expect.any(Number), completion_tokens: expect.any(Number) };
  expect(scored?.steps[0]?.turn).toMatchObject({ finish_reason: 'stop', usage });
  const episodes = await site.api().episodes(run_id, { limit: 1000 });
  const tasks = (isValidation: boolean) =>
    new Set(episodes.filter(({ validation }) => Boolean(validation) === isValidation).map(({ task_id }) => task_id));
  expect([tasks(false).size, tasks(true).size, new Set([...tasks(false), ...tasks(true)]).size]).toEqual([6, 2, 8]);
  expect(await site.api().metrics(run_id, { key: 'validation/reward' })).toMatchObject(
    steps.map((step) => ({ step, value: 5 })),
  );
}

/** Submits `agent`, without validation, on an environment that can score nothing. */
export async function expectStopOnOutage(site: Deployment, message: string): Promise<void> {
  await pushEchoTasks(site, 'outage', { verifier: { kind: 'plugin', entry: 'plugin/echo.py:always_down' } });
  const words = 'submit agent --environment outage --dataset tiny --profile h200:1 --set validation=0 --wait';
  const run: RunDetail = await site.json(words, {}, 1);
  expect(await site.log(run.run_id)).toContain(message);
  expect(run.episodes).toMatchObject({ scored: 0, faulted: 6 * 4 });
  expect(existsSync(join(run.out_dir, 'lessons.jsonl'))).toBe(false);
}
