// Finds out what a remote service offers. It mirrors python/tuneplane/_remote/survey.py.
import { isDeepStrictEqual } from 'node:util';
import { reasonOf, requestText } from '../../client/http.ts';
import { isJsonObject, type JsonObject, parseJson, stringifyJson } from '../../contract/json.ts';
import { DEFAULT_SEEDS, FIRST_SEED, type RemoteSettings } from '../../contract/openenv-play.ts';
import { IDLE_TIMEOUT_MS } from '../service.ts';
import type { Schema } from './controls.ts';
import { routeAt } from './session.ts';

const OWN_NAMES = { train: ['train'], eval: ['test', 'eval', 'validation', 'val', 'dev'] };
const NOT_OFFERED = [404, 405, 501];
const TASKS_TRIED = 4;

export interface StockTasks {
  count: number;
  resetOf(index: number): JsonObject;
  /** Another split that the service lists. */
  otherSplit?: string;
}

/** How many tasks it has, if the service is one of our own episode servers. */
export async function ownTaskCount(url: string, { split }: RemoteSettings): Promise<number | undefined> {
  // A stock server has no such route in production mode, and many environments fail it before a reset.
  const state = await ask(url, 'state').catch(() => undefined);
  if (!isJsonObject(state) || !['split', 'num_tasks', 'dialogue'].every((key) => key in state)) return undefined;
  if (state.split === split) return Number(state.num_tasks);
  throw new Error(
    `This job needs the ${split} split, and the remote service serves the ${state.split} split. Correct the environment's "url".`,
  );
}

export async function schemasOf(url: string): Promise<{ action: Schema; observation?: Schema }> {
  const schemas = await ask(url, 'schema');
  if (isJsonObject(schemas) && isJsonObject(schemas.action)) return { ...schemas, action: schemas.action };
  throw new Error('The service has no "/schema", as an OpenEnv server would. Check the environment\'s "url".');
}

export async function tasksOf(url: string, { split, seeds, reset }: RemoteSettings): Promise<StockTasks> {
  const seeded = (index: number) => ({ ...reset, seed: FIRST_SEED[split] + index });
  const [name] = ((await ask(url, 'list_environments')) ?? []) as string[];
  const listed = ((name && (await ask(url, `${name}/splits`))) || []) as { name: string; type?: string }[];
  if (listed.length === 0) return { count: seeds ?? DEFAULT_SEEDS[split], resetOf: seeded };
  const own =
    OWN_NAMES[split].find((wanted) => listed.some((one) => one.name === wanted)) ??
    listed.find(({ type }) => type === (split === 'train' ? 'train' : 'test'))?.name;
  if (own === undefined) {
    const found = listed.map((one) => one.name).join(', ');
    throw new Error(`The service has no split for ${split}, only: ${found}. Give the URL of one that has.`);
  }
  const { num_tasks } = (await ask(url, `${name}/num_tasks`, { split: own })) as { num_tasks: number };
  return {
    count: Math.min(num_tasks, seeds ?? num_tasks),
    resetOf: (index) => ({ ...seeded(index), split: own, index }),
    otherSplit: listed.find((one) => one.name !== own)?.name,
  };
}

/** A stock server drops the arguments that a class's reset lacks, so only trying shows whether they count. */
export async function doubtAbout(
  { count, resetOf, otherSplit }: StockTasks,
  promptAt: (reset: JsonObject) => Promise<string | undefined>,
): Promise<string | undefined> {
  const resets = Array.from({ length: Math.min(TASKS_TRIED, count) }, (_, index) => resetOf(index));
  const prompts = await Promise.all(resets.map(promptAt));
  const isSameWith = async (change: JsonObject) =>
    isDeepStrictEqual(await Promise.all(resets.map((reset) => promptAt({ ...reset, ...change }))), prompts);
  const isRepeatable = await isSameWith({});
  const ignoresSplit = async () => (await isSameWith({ split: 'no-such-split' })) && isSameWith({ split: otherSplit });
  if (otherSplit && (!isRepeatable || (await ignoresSplit())))
    throw new Error(
      'It lists splits, but its prompts show no sign that "split" and "index" pick the task, so nothing may be held out. ' +
        'Give that reset both arguments, or serve each split alone at a URL of its own.',
    );
  if (!isRepeatable) return 'The service ignores the seed, so no split is held out.';
  if (prompts.length > 1 && new Set(prompts).size === 1)
    return 'Different seeds give the same prompt. If the service ignores the seed, no split is held out.';
  return undefined;
}

/** Undefined if the service has no such route. */
async function ask(url: string, route: string, body?: JsonObject): Promise<unknown> {
  const request = body ? { method: 'POST', body: stringifyJson(body) } : { method: 'GET' };
  const reply = await requestText(routeAt(url, route), { ...request, idleTimeoutMs: IDLE_TIMEOUT_MS }).catch(
    (error) => {
      throw new Error(`The service cannot be reached: ${reasonOf(error)}. Check that it is up.`);
    },
  );
  if (reply.ok) return parseJson(reply.text);
  if (NOT_OFFERED.includes(reply.status)) return undefined;
  throw new Error(`The service answered "${route}" with HTTP ${reply.status}. Check the environment's "url".`);
}
