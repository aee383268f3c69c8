import { expect } from 'vitest';
import type { EpisodeRecord } from '../../../src/contract/episode.ts';
import { DEFAULT_CHOICE } from '../../../src/workspaces/catalog.ts';
import { serveFiles } from '../episodes/served.ts';
import { environmentFiles, type Files, folderOf, jsonl } from '../files.ts';

export const BUGGY = { 'train/repo/calc.py': 'def add(a, b):\n    return a - b\n' };
export const FIX = "sed -i 's/a - b/a + b/' calc.py";

/** A task's columns, and the one command that the policy runs before it replies. */
export type Play = [task: object, command: string];

/** Serves workspaces of the host's image, with train/repo in /workspace, scored by builtin:tests unless `manifest` differs. */
export function serveWorkspaces(tasks: object[], manifest: object = {}, files: Files = {}) {
  const defaults = {
    tasks: { train: 'train.jsonl' },
    files: { train: 'train' },
    workspace: { files: 'repo' },
    verifier: { kind: 'plugin', entry: 'builtin:tests' },
  };
  const rows = jsonl(tasks.map((task, index) => ({ id: index, prompt: `Fix bug ${index}.`, ...task })));
  const folder = environmentFiles({ ...defaults, ...manifest }, { ...BUGGY, ...files, 'train.jsonl': rows });
  return serveFiles(folder, { workspaces: { provider: DEFAULT_CHOICE, default_image: 'host', cacheDir: folderOf() } });
}

/** Gives each play's record, by its name. */
export async function played(plays: Record<string, Play>, manifest?: object, files?: Files, reset: object = {}) {
  const tasks = Object.entries(plays).map(([id, [task]]) => ({ id, ...task }));
  const { connect, episodes } = await serveWorkspaces(tasks, manifest, files);
  await Promise.all(
    Object.values(plays).map(async ([, command], index) => {
      const wire = await connect();
      await wire.reset({ index, ...reset });
      await wire.call('bash', { command });
      await wire.say('Done.');
    }),
  );
  return Object.fromEntries(episodes.map((episode): [string, EpisodeRecord] => [episode.task_id, episode]));
}

/** `null` expects a fault of the verifier. */
export function expectEvery(reward: number | null, episodes: Record<string, EpisodeRecord>): void {
  const isExpected = (one: EpisodeRecord) =>
    reward === null ? one.fault?.source === 'verifier' : one.reward === reward;
  const others = Object.values(episodes).filter((one) => !isExpected(one));
  expect(others.map(({ task_id, reward, details, fault }) => ({ task_id, reward, details, fault }))).toEqual([]);
  expect(Object.keys(episodes)).not.toEqual([]);
}
