// On the author's machine, before a push: locks a source's packages, and has the source write out its tasks. What is
// uploaded is then plain files, so the server reads and checks them as it does any others, and runs none of its code.
import { chown, copyFile, cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { MANIFEST_FILE } from '../../contract/manifest.ts';
import type { Split } from '../../contract/operation.ts';
import { digestOf } from '../../files/digest.ts';
import { listFiles } from '../../files/list-files.ts';
import type { Workshop } from '../driver.ts';
import type { Framework, Packages, SourceDeclaration } from './framework.ts';
import { findInterpreter, minorOf } from './interpreter.ts';
import {
  EXPORTED_FACTS,
  EXPORTED_LOCK,
  EXPORTED_LOCK_FOLDER,
  exportedTaskFile,
  factsSchema,
  type PythonRange,
} from './layout.ts';
import { lockPackages } from './lock.ts';
import { dropCopies } from './overlap.ts';
import { type SourceCode, sourceProcess } from './process.ts';
import { buildEnvironment } from './python-environment.ts';
import { runStep } from './steps.ts';
import { writtenFile } from './written-file.ts';

/** Gives the folder to push in place of `dir`. */
export async function prepare<Source extends SourceDeclaration>(
  framework: Framework<Source>,
  source: Source,
  dir: string,
  workshop: Workshop,
): Promise<string> {
  const { scratchDir, onNotice } = workshop;
  const [preparedDir, sourceDir] = [join(scratchDir, 'prepared'), join(scratchDir, 'code')];
  const packages = framework.packagesOf(source, dir);
  await copyOwnFiles(dir, framework.folderOf(source), preparedDir);
  await cp(preparedDir, sourceDir, { recursive: true });

  const python = pythonRange(packages, source);
  const runtime = await findInterpreter(workshop, python, onNotice);
  const requirements = [...packages.requirements, ...(source.requirements ?? [])];
  const lock = await lockPackages(
    { ...packages, python, requirements },
    { dir, copyDir: sourceDir },
    runtime,
    workshop,
  );
  const environmentDir = await buildEnvironment(workshop, lock, runtime, onNotice);

  const splits = framework.splitsOf(source);
  const code = { sourceDir, environmentDir, runtime, hasNetwork: source.network === true };
  const { outDir, learnt } = await runExport({ adapter: framework.adapter, settings: source, splits }, code, workshop);
  const facts = factsSchema.parse({ ...learnt, lock_digest: digestOf(lock), python });
  await mkdir(join(preparedDir, EXPORTED_LOCK_FOLDER), { recursive: true });
  await writeFile(join(preparedDir, EXPORTED_LOCK), lock);
  for (const split of splits)
    await copyFile(writtenFile(outDir, `${split}.jsonl`), join(preparedDir, exportedTaskFile(split)));
  if (splits.length > 1) facts.warnings.push(...(await dropCopies(preparedDir, facts, source.drop_overlap === true)));
  await writeFile(join(preparedDir, EXPORTED_FACTS), JSON.stringify(facts));
  return preparedDir;
}

async function copyOwnFiles(dir: string, folder: { key: string; path: string } | undefined, target: string) {
  const files = folder ? await listFiles({ root: dir, folders: [folder.path] }) : [];
  if (folder && files.length === 0)
    throw new TrainplaneError(
      'invalid_input',
      `${MANIFEST_FILE}: ${folder.key} names the folder "${folder.path}", which is missing or empty. Correct the path.`,
    );
  for (const path of [MANIFEST_FILE, ...files.map((file) => file.path)])
    await cp(join(dir, path), join(target, path), { dereference: true });
}

function pythonRange({ python: { atLeast, below } }: Packages, { kind, python }: SourceDeclaration): PythonRange {
  if (!python) return { at_least: atLeast, below };
  if (minorOf(python) >= minorOf(atLeast) && minorOf(python) < minorOf(below))
    return { at_least: python, below: `3.${minorOf(python) + 1}` };
  throw new TrainplaneError(
    'invalid_input',
    `${MANIFEST_FILE}: source.python: this ${kind} source runs on ${atLeast} to 3.${minorOf(below) - 1}. Name one of those.`,
  );
}

async function runExport(
  order: { adapter: string; settings: SourceDeclaration; splits: Split[] },
  code: SourceCode,
  workshop: Workshop,
): Promise<{ outDir: string; learnt: object }> {
  const outDir = join(workshop.scratchDir, 'out');
  await mkdir(outDir);
  const user = workshop.confinement?.user;
  if (user) await chown(outDir, user.uid, user.gid);
  const tree = await sourceProcess(workshop, code);
  tree.command.push('tuneplane._sources.export', JSON.stringify(order), outDir);
  tree.mounts.push({ source: outDir, access: 'write' });
  const download = code.hasNetwork ? '' : ' If it downloads its data, allow that with "network: true" under "source".';
  const advice = `If it lacks a package, list that under "source.requirements".${download}`;
  await runStep({ title: 'exporting its tasks', advice, tree }, workshop.onNotice);

  const result = writtenFile(outDir, 'result.json');
  const { refused, ...learnt } = JSON.parse(await readFile(result, 'utf8'));
  if (refused) throw new TrainplaneError('invalid_input', String(refused));
  return { outDir, learnt };
}
