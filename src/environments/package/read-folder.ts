import { statSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { MANIFEST_FILE, type Manifest, manifestSchema } from '../../contract/manifest.ts';
import { SPLITS, type Split } from '../../contract/operation.ts';
import { PLUGIN_FOLDER, parsePluginEntry } from '../../contract/plugin-entry.ts';
import { requireDistinctUrls } from '../drivers/remote/driver.ts';
import { digestOfFile } from '../../files/digest.ts';
import { type ListedFile, listFiles } from '../../files/list-files.ts';
import { isWithin } from '../../files/paths.ts';
import { encodingOf, isKnownEncoding, UTF8 } from '../../formats/encoding.ts';
import { readYamlBytes } from '../../formats/yaml/bytes.ts';
import { parseYamlFile } from '../../formats/yaml/file.ts';
import { checkHarness } from '../drivers/native/check-harness.ts';

export interface EnvironmentFolder {
  dir: string;
  manifest: Manifest;
  /** Everything that the manifest refers to, itself included. Other files are no part of the environment. */
  files: ListedFile[];
  /** What goes with a split to its plugins: `plugin/` and the split's own files. */
  travelling: Record<Split, string[]>;
  /** What is odd about the manifest's file. */
  warnings: string[];
}

/** Reads an environment's manifest, and checks that nothing held out would travel with the train split. */
export async function readEnvironmentFolder(dir: string): Promise<EnvironmentFolder> {
  const bytes = readYamlBytes(join(dir, MANIFEST_FILE), MANIFEST_FILE);
  if (!bytes) {
    throw new TrainplaneError('not_found', `${dir} has no ${MANIFEST_FILE}. Create one with "tp env init <dir>".`);
  }
  const manifest = parseYamlFile({ name: MANIFEST_FILE, bytes, schema: manifestSchema });
  requireDistinctUrls(manifest);
  requireKnownEncoding(manifest);
  await requireDeclaredPaths(dir, manifest);

  const listFolder = async (folder?: string) => (folder ? listFiles({ root: dir, folders: [folder] }) : []);
  const plugin = await listFolder(PLUGIN_FOLDER);
  const train = [...plugin, ...(await listFolder(manifest.files?.train))];
  const evaluation = [...plugin, ...(await listFolder(manifest.files?.eval))];
  refuseNesting(manifest);
  checkHarness(manifest, plugin);
  await refuseCopyOfEvalTasks(dir, manifest, train);

  const pathsOf = (files: ListedFile[]) => [...new Set(files.map(({ path }) => path))];
  const travelling = { train: pathsOf(train), eval: pathsOf(evaluation) };
  const taskFiles = SPLITS.flatMap((split) => manifest.tasks?.[split] ?? []);
  const paths = new Set([MANIFEST_FILE, ...taskFiles, ...travelling.train, ...travelling.eval]);
  const files = [...paths].map((path) => ({ path, size: statSync(join(dir, path)).size }));
  const encoding = encodingOf(bytes);
  const notice = `${MANIFEST_FILE}: this file is not UTF-8, and was read as ${encoding.toUpperCase()}. Save it as UTF-8.`;
  return { dir, manifest, files, travelling, warnings: encoding === UTF8 ? [] : [notice] };
}

function requireKnownEncoding({ tasks }: Manifest): void {
  if (tasks?.encoding === undefined || isKnownEncoding(tasks.encoding)) return;
  throw new TrainplaneError(
    'invalid_input',
    `${MANIFEST_FILE}: tasks.encoding: "${tasks.encoding}" is not known. Write one like euc-kr, shift_jis, gbk or windows-1252.`,
  );
}

async function requireDeclaredPaths(dir: string, { tasks, files, tools, verifier }: Manifest): Promise<void> {
  const declared = [
    ...SPLITS.map((split) => ({ key: `tasks.${split}`, path: tasks?.[split], kind: 'file' })),
    ...SPLITS.map((split) => ({ key: `files.${split}`, path: files?.[split], kind: 'folder' })),
    { key: 'tools', path: tools && parsePluginEntry(tools)?.file, kind: 'file' },
    { key: 'verifier', path: verifier?.kind === 'plugin' && parsePluginEntry(verifier.entry)?.file, kind: 'file' },
  ];
  for (const { key, path, kind } of declared) {
    if (!path) continue;
    const info = await stat(join(dir, path)).catch(() => undefined);
    const isFilledFolder = async () =>
      info?.isDirectory() && (await listFiles({ root: dir, folders: [path] })).length > 0;
    if (kind === 'file' ? info?.isFile() : await isFilledFolder()) continue;
    throw new TrainplaneError(
      'invalid_input',
      `${MANIFEST_FILE}: ${key} names the ${kind} "${path}", which is missing or empty. Create it, or correct the path.`,
    );
  }
}

function refuseNesting({ tasks, files }: Manifest): void {
  const forTraining = [PLUGIN_FOLDER, files?.train];
  for (const heldOut of [tasks?.eval, files?.eval]) {
    for (const folder of forTraining) {
      if (!heldOut || !folder || !(isWithin(heldOut, folder) || isWithin(folder, heldOut))) continue;
      throw new TrainplaneError(
        'split_overlap',
        `${MANIFEST_FILE}: "${heldOut}" belongs to the eval split but overlaps "${folder}", which training runs ` +
          `receive. Keep them apart; files that both splits need go in ${PLUGIN_FOLDER}/.`,
      );
    }
  }
}

async function refuseCopyOfEvalTasks(dir: string, { tasks }: Manifest, forTraining: ListedFile[]): Promise<void> {
  if (!tasks?.eval) return;
  const evalFile = join(dir, tasks.eval);
  const { size } = await stat(evalFile);
  for (const { path } of forTraining.filter((file) => size > 0 && file.size === size)) {
    if ((await digestOfFile(join(dir, path))) !== (await digestOfFile(evalFile))) continue;
    throw new TrainplaneError(
      'split_overlap',
      `${path} is a copy of ${tasks.eval}, and training runs would receive it. Remove it.`,
    );
  }
}
