import { existsSync, statSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { MANIFEST_FILE, type Manifest } from '../../contract/manifest.ts';
import { SPLITS, type Split } from '../../contract/operation.ts';
import { digestOfFile } from '../../files/digest.ts';
import { type ListedFile, listFiles } from '../../files/list-files.ts';
import { isWithin } from '../../files/paths.ts';
import { encodingOf, UTF8 } from '../../formats/encoding.ts';
import { readYamlBytes } from '../../formats/yaml/bytes.ts';
import { parseYamlFile } from '../../formats/yaml/file.ts';
import type { Contents } from '../driver.ts';
import { driverOf } from '../drivers/catalog/lookup.ts';
import { manifestSchema } from './manifest.ts';

export interface EnvironmentFolder {
  dir: string;
  manifest: Manifest;
  contents: Contents;
  /** Everything that the manifest refers to, itself included. Other files are no part of the environment. */
  files: ListedFile[];
  /** What goes with a split to its runs: the shared folders, such as `plugin/`, and the split's own. */
  travelling: Record<Split, string[]>;
  /** What is odd about the manifest's file. */
  warnings: string[];
}

/** Reads an environment's manifest, and checks that nothing held out would travel with the train split. */
export async function readEnvironmentFolder(dir: string): Promise<EnvironmentFolder> {
  const { manifest: written, warnings } = readManifest(dir);
  const driver = driverOf(written);
  const manifest = driver.complete?.(written, dir) ?? written;
  const contents = driver.contentsOf(manifest);
  await requireDeclaredPaths(dir, contents);

  const listFolder = async (folder?: string) => (folder ? filesIn(dir, folder, contents) : []);
  const shared = (await Promise.all(contents.sharedFolders.map(listFolder))).flat();
  const train = [...shared, ...(await listFolder(contents.splitFolders.train))];
  const evaluation = [...shared, ...(await listFolder(contents.splitFolders.eval))];
  refuseNesting(contents);
  driver.checkFolder?.(manifest, shared);
  await refuseCopyOfEvalTasks(dir, contents.taskFiles.eval, train);

  const pathsOf = (files: ListedFile[]) => [...new Set(files.map(({ path }) => path))];
  const travelling = { train: pathsOf(train), eval: pathsOf(evaluation) };
  const taskFiles = SPLITS.flatMap((split) => contents.taskFiles[split] ?? []);
  const paths = new Set([
    MANIFEST_FILE,
    ...taskFiles,
    ...(contents.otherFiles ?? []),
    ...travelling.train,
    ...travelling.eval,
  ]);
  const files = [...paths].map((path) => ({ path, size: statSync(join(dir, path)).size }));
  return { dir, manifest, contents, files, travelling, warnings };
}

export function readManifest(dir: string): Pick<EnvironmentFolder, 'manifest' | 'warnings'> {
  const bytes = readYamlBytes(join(dir, MANIFEST_FILE), MANIFEST_FILE);
  if (!bytes) throw new TrainplaneError('not_found', `${dir} has no ${MANIFEST_FILE}. ${howToStart(dir)}`);
  const manifest = parseYamlFile({ name: MANIFEST_FILE, bytes, schema: manifestSchema });
  const encoding = encodingOf(bytes);
  const notice = `${MANIFEST_FILE}: this file is not UTF-8, and was read as ${encoding.toUpperCase()}. Save it as UTF-8.`;
  return { manifest, warnings: encoding === UTF8 ? [] : [notice] };
}

function howToStart(dir: string): string {
  const has = (file: string) => existsSync(join(dir, file));
  if (has('openenv.yaml') || has('server/app.py'))
    return `It is an OpenEnv folder, so run "tp env import openenv ${dir} <new dir>".`;
  const imported = has('pyproject.toml') ? ', or import another framework\'s with "tp env import"' : '';
  return `Create one with "tp env init <dir>"${imported}.`;
}

function filesIn(dir: string, folder: string, { leftOut }: Contents): Promise<ListedFile[]> {
  const skipped = new Set(leftOut);
  return listFiles({ root: dir, folders: [folder], skip: (path) => skipped.has(path) });
}

async function requireDeclaredPaths(dir: string, contents: Contents): Promise<void> {
  for (const { key, path, kind } of contents.declared) {
    if (!path) continue;
    const info = await stat(join(dir, path)).catch(() => undefined);
    const isFilledFolder = async () =>
      info?.isDirectory() &&
      (contents.leftOut?.some((one) => isWithin(one, path)) || (await filesIn(dir, path, contents)).length > 0);
    if (kind === 'file' ? info?.isFile() : await isFilledFolder()) continue;
    throw new TrainplaneError(
      'invalid_input',
      `${MANIFEST_FILE}: ${key} names the ${kind} "${path}", which is missing or empty. Create it, or correct the path.`,
    );
  }
}

function refuseNesting({ taskFiles, sharedFolders, splitFolders }: Contents): void {
  const forTraining = [...sharedFolders, splitFolders.train];
  const advice = sharedFolders[0] ? `; files that both splits need go in ${sharedFolders[0]}/` : '';
  for (const heldOut of [taskFiles.eval, splitFolders.eval]) {
    for (const folder of forTraining) {
      if (!heldOut || !folder || !(isWithin(heldOut, folder) || isWithin(folder, heldOut))) continue;
      throw new TrainplaneError(
        'split_overlap',
        `${MANIFEST_FILE}: "${heldOut}" belongs to the eval split but overlaps "${folder}", which training runs ` +
          `receive. Keep them apart${advice}.`,
      );
    }
  }
}

async function refuseCopyOfEvalTasks(
  dir: string,
  heldOut: string | undefined,
  forTraining: ListedFile[],
): Promise<void> {
  if (!heldOut) return;
  const evalFile = join(dir, heldOut);
  const { size } = await stat(evalFile);
  for (const { path } of forTraining.filter((file) => size > 0 && file.size === size)) {
    if ((await digestOfFile(join(dir, path))) !== (await digestOfFile(evalFile))) continue;
    throw new TrainplaneError(
      'split_overlap',
      `${path} is a copy of ${heldOut}, and training runs would receive it. Remove it.`,
    );
  }
}
