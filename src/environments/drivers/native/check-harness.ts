import { posix } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';
import { HARNESS_PROGRAM, harnessPath } from '../../../contract/harness.ts';
import { MANIFEST_FILE } from '../../../contract/manifest.ts';
import { PLUGIN_FOLDER, parsePluginEntry } from '../../../contract/plugin-entry.ts';
import { isReference } from '../../../contract/reference.ts';
import type { ListedFile } from '../../../files/list-files.ts';
import { isWithin } from '../../../files/paths.ts';
import { type Format, verifierTraitsOf } from './packaging.ts';

/** The trainer gets the harness, so nothing that it must not read may lie in it. */
export function checkHarness(manifest: Format, plugin: ListedFile[]): void {
  const { harness, tools, tasks, files } = manifest;
  if (harness === undefined) return;
  const path = harnessPath(harness);
  if (path === undefined && isReference(harness)) return;
  if (!path?.startsWith(`${PLUGIN_FOLDER}/`)) {
    throw refusal(`"${harness}" is neither a published plugin, [owner/]name[@version], nor a path below plugin/.`);
  }
  const program = path.endsWith('.py') ? path : posix.join(path, HARNESS_PROGRAM);
  if (!plugin.some((file) => file.path === program)) {
    throw refusal(`there is no ${program}. Name a .py file, or a folder with ${HARNESS_PROGRAM} in it.`);
  }
  const entries = [tools, verifierTraitsOf(manifest)?.plugin];
  const privatePaths = [...entries.map((entry) => entry && parsePluginEntry(entry)?.file), tasks?.train, files?.train];
  const exposed = privatePaths.find((other) => other && (isWithin(other, path) || isWithin(path, other)));
  if (exposed) throw refusal(`the trainer receives ${path}, and so could read ${exposed}. Keep the two apart.`);
}

const refusal = (problem: string) => new TrainplaneError('invalid_input', `${MANIFEST_FILE}: harness: ${problem}`);
