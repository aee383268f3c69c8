// Reads the file of `--tasks`: what "tp job tasks" prints, as JSON, JSON Lines or one id on each line.
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { SubmissionInput } from '../../contract/api/submission.ts';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { isJsonObject, parseJson } from '../../contract/json.ts';
import { formatCount, MAX_LISTED_TASKS } from '../../contract/limits.ts';
import { decodeText, withPlainLineEnds } from '../../formats/encoding.ts';

const HOW_TO_MAKE = 'Write it with "tp job tasks RUN --mixed -o FILE", or put one id on each line.';

export async function readTaskList(path: string): Promise<SubmissionInput['tasks']> {
  const refuse = (problem: string) => new TrainplaneError('invalid_input', `--tasks ${path}: ${problem}`);
  const bytes = await (path === '-' ? buffer(process.stdin) : readFile(path)).catch((error) => {
    throw refuse(`it cannot be read (${messageOf(error)}). ${HOW_TO_MAKE}`);
  });
  const text = withPlainLineEnds(decodeText(bytes, path)).trim();
  let rows: unknown[];
  try {
    rows = rowsIn(text);
  } catch (error) {
    throw refuse(`it is not valid JSON (${messageOf(error)}). ${HOW_TO_MAKE}`);
  }
  if (rows.length === 0) throw refuse('it lists no task. Loosen the filter that made it, or leave --tasks out.');
  if (rows.length > MAX_LISTED_TASKS)
    throw refuse(`it lists over ${formatCount(MAX_LISTED_TASKS)} tasks. Push those as a version of their own.`);

  const lists = new Map<string | undefined, string[]>();
  for (const [position, row] of rows.entries()) {
    const { task_id: id, environment, split } = isJsonObject(row) ? row : ({ task_id: row } as Record<string, unknown>);
    if (!['string', 'number', 'bigint'].includes(typeof id))
      throw refuse(`entry ${position + 1} has no "task_id". ${HOW_TO_MAKE}`);
    // The two splits may number their tasks alike, and then these ids would pick unrelated training tasks.
    if (split === 'eval') throw refuse('these are held-out tasks. List those of a training run or a rollout.');
    const ref = typeof environment === 'string' ? environment : undefined;
    const ids = lists.get(ref) ?? [];
    lists.set(ref, ids);
    ids.push(String(id));
  }
  return [...lists].map(([environment, ids]) => ({ environment, ids }));
}

function rowsIn(text: string): unknown[] {
  if (text.startsWith('[')) return parseJson(text) as unknown[];
  const lines = text.split('\n').flatMap((line) => line.trim() || []);
  return /^[{"]/.test(text) ? lines.map(parseJson) : lines;
}
