// What differs between the kinds of artifact: their size limit, and how an upload is read.

import { join } from 'node:path';
import type * as z from 'zod';
import { packFiles } from '../../archives/archive.ts';
import type { ArtifactKind } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PUSH_BYTES } from '../../contract/limits.ts';
import { SPLITS, type Split } from '../../contract/operation.ts';
import { RUBRIC_FILE, rubricSchema } from '../../contract/rubric.ts';
import { BUNDLE_SOURCE, bundleTaskFile } from '../../environments/bundle.ts';
import { readEnvironmentFolder } from '../../environments/package/read-folder.ts';
import { exportTasks, writeExportedTasks } from '../../environments/package/task-files.ts';
import { digestOfFile, saveStream } from '../../files/digest.ts';
import { readYamlBytes } from '../../formats/yaml/bytes.ts';
import { parseYamlFile } from '../../formats/yaml/file.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { storeColumns } from '../archives/columns.ts';
import { printsKey, storeContentPrints } from '../archives/prints.ts';
import { fingerprintSplits } from '../archives/splits.ts';
import type { StagedArchive, Upload } from '../archives/upload.ts';
import type { Details } from './artifacts.ts';
import { PLUGIN_MANIFEST_FILE, pluginManifestSchema } from './plugin-manifest.ts';

export interface Reading extends Pick<Details, 'manifest' | 'splits' | 'warnings' | 'tasks_digests' | 'images'> {
  /** Absent where the push names them, as for a dataset. */
  name?: string;
  version?: string;
  bundles?: Partial<Record<Split, StagedArchive>>;
}

type Naming = Pick<Reading, 'name' | 'version'>;

/** It calls `requireFree` before it stores anything, so that a push that is refused for its name leaves nothing. */
type Reader = (upload: Upload, home: HomeLayout, requireFree: (naming: Naming) => Promise<void>) => Promise<Reading>;

export const KINDS: Record<ArtifactKind, { maxBytes: number; read: Reader }> = {
  environment: { maxBytes: MAX_PUSH_BYTES.environment, read: readEnvironment },
  dataset: { maxBytes: MAX_PUSH_BYTES.dataset, read: fingerprinted('dataset', readDataset) },
  plugin: {
    maxBytes: MAX_PUSH_BYTES.plugin,
    read: fingerprinted('plugin', describedBy(PLUGIN_MANIFEST_FILE, pluginManifestSchema)),
  },
  rubric: { maxBytes: MAX_PUSH_BYTES.rubric, read: describedBy(RUBRIC_FILE, rubricSchema) },
};

/** Each split gets an archive of its own here, at the push. A run is later handed one of them, whole. */
async function readEnvironment(...[upload, home, requireFree]: Parameters<Reader>): Promise<Reading> {
  const { dir, workDir } = upload;
  const folder = await readEnvironmentFolder(dir);
  const exported = await exportTasks(folder, workDir);
  const { splits, warnings, images } = await writeExportedTasks(folder, exported, workDir);
  const bundles: Reading['bundles'] = {};
  const tasks_digests: Reading['tasks_digests'] = {};
  for (const split of SPLITS.filter((one) => splits[one])) {
    tasks_digests[split] = await digestOfFile(join(workDir, bundleTaskFile(split)));
    const paths = [bundleTaskFile(split), ...folder.travelling[split].map((path) => `${BUNDLE_SOURCE}/${path}`)];
    const path = join(workDir, `${split}.tar.gz`);
    bundles[split] = { path, digest: await saveStream(packFiles(workDir, paths), path) };
  }
  const { manifest } = folder;
  await requireFree(manifest);
  return {
    name: manifest.name,
    version: manifest.version,
    manifest,
    splits,
    tasks_digests,
    images,
    bundles,
    warnings: [
      ...warnings,
      ...(exported ? await fingerprintSplits(home, upload, folder.contents, exported.declaration) : []),
    ],
  };
}

async function readDataset(...[{ digest, dir, files }, home, requireFree]: Parameters<Reader>): Promise<Reading> {
  await requireFree({});
  await storeColumns(home, digest, dir, files);
  return { warnings: [] };
}

function fingerprinted(kind: 'dataset' | 'plugin', read: Reader): Reader {
  return async (upload, home, requireFree) => {
    const reading = await read(upload, home, requireFree);
    await storeContentPrints(
      home,
      printsKey(upload.digest, 'files'),
      upload.dir,
      upload.files.map(({ path }) => path),
      MAX_PUSH_BYTES[kind],
    );
    return reading;
  };
}

function describedBy(file: string, schema: z.ZodType<{ name: string; version: string }>): Reader {
  return async ({ dir }, _home, requireFree) => {
    const bytes = readYamlBytes(join(dir, file), file);
    if (!bytes) throw new TrainplaneError('invalid_input', `There is no ${file}. Add one, with a name and a version.`);
    const manifest = parseYamlFile({ name: file, bytes, schema });
    await requireFree(manifest);
    return { name: manifest.name, version: manifest.version, manifest, warnings: [] };
  };
}
