import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { driverOf } from '../../environments/drivers/catalog/lookup.ts';
import { type EnvironmentFolder, readEnvironmentFolder, readManifest } from '../../environments/package/read-folder.ts';
import { note } from '../output/result.ts';

/** Reads a folder as it will be pushed. For another framework's environment that is a new folder, below `workDir`. */
export async function prepareFolder(dir: string, workDir: string): Promise<EnvironmentFolder> {
  const { manifest } = readManifest(dir);
  const driver = driverOf(manifest);
  if (!driver.prepare) return readEnvironmentFolder(dir);
  const { authorsMachine } = await import('./authors-machine.ts');
  const machine = await authorsMachine(dir, join(workDir, 'workshop'), true);
  await mkdir(machine.scratchDir, { recursive: true });
  return readEnvironmentFolder(await driver.prepare(manifest, dir, { ...machine, onNotice: note }));
}
