import * as z from 'zod';
import { TrainplaneError } from '../../../contract/errors.ts';
import {
  ENTRY_RULE,
  MANIFEST_FILE,
  pathInFolder,
  type TaskDeclaration,
  taskDeclarationSchema,
  tidyPath,
  unreadableReply,
} from '../../../contract/manifest.ts';
import { SPLITS } from '../../../contract/operation.ts';
import { PLUGIN_ENTRY, PLUGIN_FOLDER, parsePluginEntry } from '../../../contract/plugin-entry.ts';
import type { WorkspaceDeclaration } from '../../../contract/workspace.ts';
import { isKnownEncoding } from '../../../formats/encoding.ts';
import type { Contents, ExportedTasks } from '../../driver.ts';
import { verifierKindOf, verifierSchema } from '../../verifiers/catalog/lookup.ts';
import type { VerifierTraits } from '../../verifiers/kind.ts';
import { imagesOf, sharedFoldersOf } from './workspace.ts';

/** The keys of an environment in our own format. */
export const FORMAT_KEYS = {
  tasks: taskDeclarationSchema.optional(),
  files: z.strictObject({ train: pathInFolder, eval: pathInFolder }).partial().optional(),
  tools: z.string().overwrite(tidyPath).regex(PLUGIN_ENTRY, ENTRY_RULE).optional(),
  verifier: verifierSchema.optional(),
  unreadable_reply: unreadableReply,
};

export type Format = z.output<z.ZodObject<typeof FORMAT_KEYS>> & {
  version: string;
  harness?: string;
  workspace?: WorkspaceDeclaration;
};

export function contentsOf(manifest: Format): Contents {
  const { tasks, files, tools, harness, workspace = {} } = manifest;
  const { shown, hidden } = sharedFoldersOf(workspace, files !== undefined);
  const fileOf = (entry?: string) => entry && parsePluginEntry(entry)?.file;
  return {
    declared: [
      ...SPLITS.map((split) => ({ key: `tasks.${split}`, path: tasks?.[split], kind: 'file' as const })),
      ...SPLITS.map((split) => ({ key: `files.${split}`, path: files?.[split], kind: 'folder' as const })),
      { key: 'tools', path: fileOf(tools), kind: 'file' },
      { key: 'verifier', path: fileOf(verifierTraitsOf(manifest)?.plugin), kind: 'file' },
    ],
    taskFiles: { train: tasks?.train, eval: tasks?.eval },
    sharedFolders: [PLUGIN_FOLDER, ...shown, ...hidden],
    splitFolders: files ?? {},
    // A verifier shows the policy nothing but a number. Tools and a harness can show it whatever they can read.
    shownInTraining: [files?.train ?? [], tools || harness ? PLUGIN_FOLDER : [], shown].flat(),
  };
}

export async function exportTasks(manifest: Format, dir: string): Promise<ExportedTasks | undefined> {
  const { tasks, tools, verifier, files, workspace: declared } = manifest;
  if (!tasks) return undefined;
  const kind = verifier && verifierKindOf(verifier);
  return {
    dir,
    declaration: tasks,
    hasReaders: Boolean(tools) || verifierTraitsOf(manifest)?.reads !== 'answer',
    // Tools can show the policy a task's inputs, and a workspace is made of its columns.
    shownColumns: [tools && tasks.inputs, declared && ['image', declared.files, declared.test_files]]
      .flat()
      .filter((name) => typeof name === 'string'),
    imagesOf:
      declared &&
      ((task, split) =>
        imagesOf({ declared, root: dir, files: files?.[split], hasSplitFolders: Boolean(files) }, task)),
    problemOf: (task) => verifier && kind?.problemOf?.(verifier, task, Boolean(declared)),
  };
}

export function requireKnownEncoding(tasks: TaskDeclaration | undefined): void {
  if (tasks?.encoding === undefined || isKnownEncoding(tasks.encoding)) return;
  throw new TrainplaneError(
    'invalid_input',
    `${MANIFEST_FILE}: tasks.encoding: "${tasks.encoding}" is not known. Write one like euc-kr, shift_jis, gbk or windows-1252.`,
  );
}

export function verifierTraitsOf({
  verifier,
  version,
}: Pick<Format, 'verifier' | 'version'>): VerifierTraits | undefined {
  return verifier && verifierKindOf(verifier).traitsOf(verifier, version);
}
