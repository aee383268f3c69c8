import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { Document } from 'yaml';
import { TrainplaneError } from '../../contract/errors.ts';
import { MANIFEST_FILE } from '../../contract/manifest.ts';
import { toName } from '../../contract/reference.ts';
import type { Imported } from '../../environments/driver.ts';
import { IMPORTERS } from '../../environments/drivers/catalog/lookup.ts';
import { listFolder } from '../connection/upload.ts';
import type { CommandResult } from '../output/result.ts';
import { writeNewFiles } from '../project/scaffold.ts';

/** Writes a folder that runs another framework's environment. It installs nothing, and runs none of its code. */
export async function importSource(kind: string, nameOrPath: string, dir: string): Promise<CommandResult> {
  const importFrom = IMPORTERS.get(kind);
  if (!importFrom)
    throw new TrainplaneError(
      'usage',
      `"${kind}" cannot be imported. The kinds are ${[...IMPORTERS.keys()].join(', ')}.`,
    );
  const { copy, notes = [], ...imported } = importFrom(nameOrPath);
  const name = toName(basename(resolve(dir)), toName(imported.name, 'my-tasks'));
  const source = { kind, ...imported.source };
  const copies = copy ? await copiesOf(copy, dir) : [];
  writeNewFiles(dir, { [MANIFEST_FILE]: new Document({ name, version: '1.0.0', source }).toString({ lineWidth: 0 }) });
  for (const [from, to] of copies) await cp(from, to, { dereference: true });
  const next = `Created ${name}. Test it with "tp env check ${dir}", and publish it with "tp env push ${dir}".`;
  return { json: { name, dir: resolve(dir), source, notes }, text: [next, ...notes].join('\n') };
}

async function copiesOf({ from, to }: NonNullable<Imported['copy']>, dir: string): Promise<[string, string][]> {
  const target = join(dir, to);
  if (resolve(target) === resolve(from)) return [];
  if (existsSync(target))
    throw new TrainplaneError('already_exists', `${target} exists, and is left as it is. Choose another folder.`);
  const files = await listFolder(from, { linksMayLeave: false });
  return files.map(({ path }) => [join(from, path), join(target, path)]);
}
