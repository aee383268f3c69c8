// Lays out a run's split as NeMo Gym expects it. All that it knows of the tasks comes from the episode server's
// public listing, so no answer can get into the files.

import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { requestText } from '../../../client/http.ts';
import type { ToolDescription } from '../../../contract/episode.ts';
import { type JsonObject, parseJson, stringifyJson } from '../../../contract/json.ts';
import type { Serving } from '../../../contract/serving.ts';
import type { PublicTask } from '../../../contract/task.ts';
import { AGENT, gymConfig, RESOURCES, rowsFile, VENVS_FOLDER } from './config.ts';
import { gymRow } from './rows.ts';

export const HARNESS_FOLDER = `responses_api_agents/${AGENT}`;
const RESOURCES_FOLDER = `resources_servers/${RESOURCES}`;
const STOCK_SERVERS = [
  'environment_servers/legacy_agent',
  'responses_api_models/vllm_model',
  'responses_api_models/openai_model',
];
const IDLE_TIMEOUT_MS = 300_000;
const TASKS_PER_PAGE = 1000;

// Gym installs a virtual environment for each server, unless it finds bin/python and bin/activate there.
// NeMo-RL runs Gym in an environment of its own, which VIRTUAL_ENV names and PATH does not.
const PYTHON_SHIM = `#!/bin/sh\nexec "\${VIRTUAL_ENV:+$VIRTUAL_ENV/bin/}python3" "$@"\n`;
const RESOURCES_APP = 'from tuneplane.integrations.nemo_gym_server import main\n\nmain(__file__)\n';

export interface GymSite {
  /** The harness is already in its `HARNESS_FOLDER`. */
  dir: string;
  serving: Serving;
  /** The episode server's, secret included. */
  url: string;
  episodeKey: string;
  headPort: number;
  entrypoint: string;
}

export async function writeGymFiles(site: GymSite): Promise<void> {
  const { dir, serving, url, episodeKey, headPort, entrypoint } = site;
  const write = async (path: string, content: string, mode?: number) => {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), content, { mode });
  };
  await write('gym.yaml', gymConfig({ split: serving.split, maxSteps: serving.max_steps, headPort, entrypoint }));
  await write(`${RESOURCES_FOLDER}/app.py`, RESOURCES_APP);
  await write(`${RESOURCES_FOLDER}/episodes.json`, JSON.stringify({ url, key: episodeKey }), 0o600);
  for (const server of [RESOURCES_FOLDER, HARNESS_FOLDER]) {
    const isMarked = ['requirements.txt', 'pyproject.toml'].some((marker) => existsSync(join(dir, server, marker)));
    if (!isMarked) await write(`${server}/requirements.txt`, '');
  }
  for (const server of [RESOURCES_FOLDER, HARNESS_FOLDER, ...STOCK_SERVERS]) {
    await write(`${VENVS_FOLDER}/${server}/.venv/bin/python`, PYTHON_SHIM, 0o755);
    await write(`${VENVS_FOLDER}/${server}/.venv/bin/activate`, '');
  }
  const rowsPath = join(dir, rowsFile(serving.split));
  await mkdir(dirname(rowsPath));
  await pipeline(rowLines(site), createWriteStream(rowsPath));
}

async function* rowLines({ url, serving, episodeKey }: GymSite): AsyncGenerator<string> {
  const { observation } = await ask<{ observation: { tools: ToolDescription[] } }>(url, 'step', {
    action: { type: 'list_tools' },
  });
  // An evaluation has a row for each attempt that it is to play.
  const attempts = new Map<number, number>();
  for (const index of (await ask<{ indexes: number[] }>(url, 'attempts')).indexes)
    attempts.set(index, (attempts.get(index) ?? 0) + 1);
  for (let start = 0; ; start += TASKS_PER_PAGE) {
    const range = { start, stop: start + TASKS_PER_PAGE };
    const { tasks } = await ask<{ tasks: (PublicTask & { index: number })[] }>(
      url,
      `${serving.name}/task_range`,
      range,
    );
    yield tasks
      .map((task) =>
        `${stringifyJson(gymRow(task, observation.tools, episodeKey))}\n`.repeat(attempts.get(task.index) ?? 0),
      )
      .join('');
    if (tasks.length < TASKS_PER_PAGE) return;
  }
}

async function ask<Answer>(url: string, route: string, body?: JsonObject): Promise<Answer> {
  const request = { method: body ? 'POST' : 'GET', body: body && JSON.stringify(body), idleTimeoutMs: IDLE_TIMEOUT_MS };
  const { ok, status, text } = await requestText(`${url}/${route}`, request);
  if (!ok) throw new Error(`The episode server answered ${status} to ${route}.`);
  return parseJson(text) as Answer;
}
