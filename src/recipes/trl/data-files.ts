// Which files of its datasets a job will read. python/tuneplane/_methods/data_files.py chooses the same ones in the job.
import { TrainplaneError } from '../../contract/errors.ts';
import type { RowFile } from '../recipe.ts';
import { rowFormatOf } from '../row-formats.ts';

export interface DataFile extends RowFile {
  /** The dataset's reference. */
  ref: string;
}

/** What `save_to_disk` and `map` leave beside the rows. */
const BESIDE_ARROW = /(^|\/)(state\.json|dataset_info\.json|dataset_dict\.json|cache-[^/]*\.arrow)$/;
const HELD_APART = /^(test|eval|val|dev\.)/i;

export function chosenFiles(all: DataFile[], refs: string[], pattern: string | undefined): DataFile[] {
  const matches = globOf(pattern ?? '**/*');
  const matched = all.filter(({ path }) => matches.test(`${path}/`));
  const hasArrow = matched.some(({ path }) => rowFormatOf(path) === 'arrow');
  const rows = matched.filter(({ path }) => !(hasArrow && BESIDE_ARROW.test(path)));
  // Release 0.2.0 did not read Arrow, so a dataset that it trained on may have such files beside its rows.
  const others = rows.filter(({ path }) => rowFormatOf(path) !== 'arrow');
  const files = others.length > 0 ? others : rows;
  const formats = new Map(files.map((file) => [rowFormatOf(file.path), file]));
  const where = refs.join(' and ');
  if (all.length === 0)
    throw refusal(
      `No file in ${where} ends in .jsonl, .json, .parquet, .arrow or .csv. Push the rows under such a name, in lower case.`,
    );
  if (files.length === 0)
    throw refusal(`data_files is "${pattern}", which matches no rows in ${where}. Match some of ${pathsOf(all)}.`);
  if (formats.size > 1) {
    throw refusal(
      `The files of ${where} are of several formats, such as ${pathsOf([...formats.values()])}. ` +
        'Choose those of one with data_files, as in --set "data_files=train*.jsonl".',
    );
  }
  const apart = pattern === undefined && files.find(({ path }) => isHeldApart(path));
  if (!apart) return files;
  throw refusal(
    `${apart.path} in ${apart.ref} may not be meant for training. ` +
      `Say which files are, as in --set "data_files=${formats.has('arrow') ? 'train/*' : 'train*'}".`,
  );
}

/** `save_to_disk` names a split by its folder. */
function isHeldApart(path: string): boolean {
  const [name = '', folder = ''] = path.split('/').reverse();
  return HELD_APART.test(name) || (rowFormatOf(path) === 'arrow' && HELD_APART.test(`${folder}.`));
}

/** The patterns of Python's `Path.glob`, for a path with a slash after each of its parts. */
function globOf(pattern: string): RegExp {
  const spell = (token: string) => {
    if (token.startsWith('*')) return '[^/]*';
    if (token === '?') return '[^/]';
    if (token.length === 1) return token.replace(/[^\w]/, '\\$&');
    return `(?!/)[${token
      .slice(1, -1)
      .replace(/[\\\]^]/g, '\\$&')
      .replace(/^!/, '^')}]`;
  };
  const parts = pattern.split('/').filter((part) => part !== '' && part !== '.');
  const source = parts.map((part) =>
    part === '**' ? '([^/]+/)*' : `${part.replace(/\*+|\[!?.[^\]]*\]|./gs, spell)}/`,
  );
  try {
    return new RegExp(`^${source.join('')}$`);
  } catch {
    throw refusal(`data_files is "${pattern}", which is no pattern. Write one such as train*.jsonl.`);
  }
}

function pathsOf(files: DataFile[]): string {
  const paths = files.slice(0, 5).map(({ path }) => path);
  return paths.join(', ') + (files.length > paths.length ? ` and ${files.length - paths.length} more` : '');
}

function refusal(message: string): TrainplaneError {
  return new TrainplaneError('invalid_input', message);
}
