import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';
import { MANIFEST_FILE } from '../../../contract/manifest.ts';
import type { Split } from '../../../contract/operation.ts';
import { digestOfFile } from '../../../files/digest.ts';
import { isKnownEncoding } from '../../../formats/encoding.ts';
import { shellWord } from '../../../text/shell.ts';
import { count, inert } from '../../output/layout.ts';
import { type CommandResult, warn } from '../../output/result.ts';
import { previewText } from '../../output/task-preview.ts';
import { writeNewFiles } from '../scaffold.ts';
import { type Draft, draftFor } from './draft.ts';
import { manifestText } from './manifest-text.ts';
import { heldOutSiblingsOf, isNamedHeldOut, splitFor } from './splits.ts';

export interface FromFlags {
  from: string;
  split?: Split;
  encoding?: string;
}

/** Writes an environment around a copy of a task file. If it would not push, nothing is written. */
export async function initFromFile(dir: string, name: string, flags: FromFlags): Promise<CommandResult> {
  const { from, encoding, split = splitFor(from) } = flags;
  if (!statSync(from, { throwIfNoEntry: false })?.isFile())
    throw new TrainplaneError('not_found', `${from} is not a file. Give --from a file of tasks.`);
  if (encoding !== undefined && !isKnownEncoding(encoding))
    throw new TrainplaneError('usage', `--encoding: "${encoding}" is not known. Give one like euc-kr or windows-1252.`);

  let draft = await draftFor(name, { [split]: from }, encoding);
  const warnings: string[] = [];
  for (const sibling of split === 'train' && !flags.split ? heldOutSiblingsOf(from) : []) {
    try {
      draft = await draftFor(name, { train: from, eval: sibling }, encoding);
      break;
    } catch (error) {
      if (!(error instanceof TrainplaneError)) throw error;
      warnings.push(`${sibling} was not taken as the eval split: ${error.message.split('\n')[0]}`);
    }
  }
  if (split === 'train' && isNamedHeldOut(from))
    warnings.push(`${from} is named like held-out tasks. After training on it, a score on it means nothing.`);
  if (draft.tasks.hidden)
    warnings.push(
      `${draft.tasks.hidden.join(', ')} may be part of the question, and is listed under "hidden", so the policy will not see it. If it is, remove that line, and "tp env check" gives the one that serves it.`,
    );
  warnings.push(...draft.warnings);

  const manifest = manifestText(name, draft.tasks, draft.verifier, draft.groupColumn);
  await writeFolder(dir, manifest, Object.values(draft.files));
  warn(warnings);
  const { splits, tasks, verifier, preview } = draft;
  const next = `Test it with "tp env check ${shellWord(dir)}", and publish it with "tp env push ${shellWord(dir)}".`;
  const written = `Wrote ${join(dir, MANIFEST_FILE)}:\n${inert(manifest.trimEnd()).replace(/^/gm, '  ')}`;
  return {
    json: { name, dir: resolve(dir), split, splits, tasks, verifier, preview, warnings },
    text: [written, previewText(preview), `${splitsText(draft, flags)}\n${next}`].join('\n\n'),
  };
}

/** A task file that is in the folder already stays as it is. */
async function writeFolder(dir: string, manifest: string, files: string[]): Promise<void> {
  const contents: Record<string, string | Buffer> = { [MANIFEST_FILE]: manifest };
  for (const file of files) {
    const copy = join(dir, basename(file));
    const isThere =
      existsSync(copy) && statSync(copy).isFile() && (await digestOfFile(copy)) === (await digestOfFile(file));
    if (!isThere) contents[basename(file)] = readFileSync(file);
  }
  writeNewFiles(dir, contents);
}

function splitsText({ tasks, splits }: Draft, { split }: FromFlags): string {
  const is = (one: Split) => `${tasks[one]} is the ${one} split (${count(splits[one] ?? 0, 'task')})`;
  if (!tasks.train)
    return `${is('eval')}, so it is held out from training.${split ? '' : ' To train on it, pass --split train.'}`;
  if (tasks.eval) return `${is('train')}. ${is('eval')}, as it lies beside it. Pass --split to take only the one file.`;
  return `${is('train')}. To evaluate, add a file under "tasks.eval"${split ? '' : ', or pass --split eval'}.`;
}
