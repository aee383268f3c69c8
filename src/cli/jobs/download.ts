import { createWriteStream } from 'node:fs';
import { lstat, mkdir, rename, rm, symlink } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { ApiClient } from '../../client/api-client.ts';
import type { OutputFile, Run } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { totalBytes } from '../../files/list-files.ts';
import { isWithin, resolveLinks } from '../../files/paths.ts';
import { progressBar } from '../output/progress.ts';

/** One name for every file, so that the next download clears away what an interrupted one left. */
const DRAFT = '.download-in-progress';

interface Destination {
  dir: string;
  /** A file or folder of the output; by default, all of it. */
  only?: string;
  overwrite?: boolean;
}

/** Copies a run's output here. A link is made again only if it points at another part of that output. */
export async function downloadOutput(
  api: ApiClient,
  run: Run,
  destination: Destination,
): Promise<{ files: OutputFile[]; skipped: string[] }> {
  const dir = resolveLinks(resolve(destination.dir));
  const all = await api.outputFiles(run.run_id);
  const wanted = select(all, destination.only ?? '.', run);
  if (destination.only && wanted.length === 0) {
    throw new TrainplaneError(
      'not_found',
      `The output of ${run.run_id} has no "${destination.only}". Leave --path out to get all of it.`,
    );
  }
  const skipped = wanted.filter((file) => file.unreadable || (file.link !== undefined && !linkTarget(file, all, run)));
  const files = wanted.filter((file) => !skipped.includes(file));
  requireNoneBelowLink(files);
  for (const { path } of files) await requireWritable(join(dir, path), dir, destination);

  await mkdir(dir, { recursive: true });
  await rm(join(dir, DRAFT), { force: true });
  const bar = progressBar('downloading', totalBytes(files));
  let bytes = 0;
  for (const file of files) {
    const [path, draft] = [join(dir, file.path), join(dir, DRAFT)];
    await mkdir(dirname(path), { recursive: true });
    try {
      if (file.link !== undefined) {
        await symlink(relative(dirname(file.path), linkTarget(file, all, run) ?? ''), draft);
      } else {
        const content = await api.outputFile(run.run_id, file.path);
        const saved = pipeline(content, createWriteStream(draft, { mode: file.executable ? 0o777 : 0o666 }));
        content.on('data', (chunk) => {
          bytes += chunk.length;
          bar.update(bytes);
        });
        await saved;
      }
      await rename(draft, path);
    } finally {
      await rm(draft, { force: true });
    }
  }
  bar.finish();
  return { files, skipped: skipped.map(({ path }) => path) };
}

/** What lies at or below `only`, with whatever its links lead to: `latest` alone would be a link to nothing. */
function select(all: OutputFile[], only: string, run: Run): OutputFile[] {
  const through = all.find(({ path, link }) => link !== undefined && isWithin(only, path));
  const direct = through ? [through] : all.filter(({ path }) => isWithin(path, only));
  const targets = direct.flatMap((file) => {
    const target = file.link === undefined ? undefined : linkTarget(file, all, run);
    return target ? join(target, through ? relative(through.path, only) : '') : [];
  });
  const chosen = new Set(direct);
  return all.filter((file) => chosen.has(file) || targets.some((target) => isWithin(file.path, target)));
}

/** Where in the output a link leads, if that is a plain file there or a folder of them. */
function linkTarget({ path, link = '' }: OutputFile, all: OutputFile[], { out_dir }: Run): string | undefined {
  const target = isAbsolute(link) ? relative(out_dir, link) : join(dirname(path), link);
  const isInside = target !== '' && target !== '.' && isWithin(target, '.');
  return isInside && all.some((file) => file.link === undefined && isWithin(file.path, target)) ? target : undefined;
}

/** A job can swap a folder for a link while it is listed. Written through that link, a second one could lead anywhere. */
function requireNoneBelowLink(files: OutputFile[]): void {
  const links = new Set(files.flatMap(({ path, link }) => (link === undefined ? [] : join('/', path))));
  for (const { path } of files) {
    for (let folder = dirname(join('/', path)); folder !== '/'; folder = dirname(folder)) {
      if (!links.has(folder)) continue;
      throw new TrainplaneError('invalid_input', `${path} is listed inside a link. Download when the job has ended.`);
    }
  }
}

async function requireWritable(path: string, dir: string, { overwrite }: Destination): Promise<void> {
  if (!isWithin(resolveLinks(dirname(path)), dir)) {
    throw new TrainplaneError('invalid_input', `${path} would land outside ${dir}. Download into an empty folder.`);
  }
  if (!overwrite && (await lstat(path).catch(() => undefined))) {
    throw new TrainplaneError(
      'already_exists',
      `${path} exists. Choose another folder with --output, or pass --overwrite.`,
    );
  }
}
