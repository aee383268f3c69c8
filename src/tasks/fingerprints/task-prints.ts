// A task is stored as its parts: the texts that a row must hold, all of them, to be a copy of it. A task that is put
// together from several columns can be copied in several ways, and has a list of parts for each.
import { parseJson } from '../../contract/json.ts';
import { publicTask, type Task } from '../../contract/task.ts';
import type { Declared } from '../columns/columns.ts';
import { openDataFile } from '../formats/data-file.ts';
import { readJsonLines } from '../formats/json.ts';
import { KeyTable } from '../identity/key-table.ts';
import { type Candidate, inputOf, isDistinctive, turnsOf } from './candidates.ts';
import { type ComposedTask, copiesOf } from './copies.ts';
import { PrintWriter } from './stored.ts';

/** The ending of a part that is too short to mean anything inside a longer text. */
export const ONLY_WHOLE = -1;
/** Is added to the column of a part that starts a task's second or later list. */
export const NEW_COPY = 1 << 16;

/** Gives a task's ways of being copied. `isUnique` tells whether no other task of the split has a text. */
type Copies = (isUnique: (one: Candidate) => boolean) => Candidate[][];

/** Fingerprints one split's `<split>.jsonl`, as a push wrote it. The result holds hashes and lengths, and no text. */
export function fingerprintTasks(bundleTaskFile: string, inputs: string[], into: string): Promise<void> {
  return writePrints(bundleTaskFile, into, (row) => {
    const task = row as Task;
    const candidates = [...turnsOf(publicTask(task).messages), ...inputs.flatMap((name) => inputOf(task, name))];
    return () => [candidates];
  });
}

/** The same for tasks whose prompts the manifest composes, from a file with a `ComposedTask` on each line. */
export function fingerprintComposedTasks(file: string, declared: Declared, into: string): Promise<void> {
  return writePrints(file, into, (row) => (isUnique) => copiesOf(row as ComposedTask, declared, isUnique));
}

async function writePrints(path: string, into: string, copiesIn: (row: unknown) => Copies): Promise<void> {
  const texts = new KeyTable();
  const counts: number[] = [];
  const idOf = ({ print }: Candidate) => texts.add(print.a, print.b, print.length);
  const countOf = (one: Candidate) => counts[idOf(one)] ?? 0;
  const file = await openDataFile(path, path);
  let taskCount = 0;
  for await (const { text } of readJsonLines(file)) {
    taskCount += 1;
    // A text that is asked about needs its count, even if no copy has it in this pass.
    const asked: Candidate[] = [];
    const candidates = copiesIn(parseJson(text))((one) => asked.push(one) > 0).flat();
    for (const id of new Set([...candidates, ...asked].map(idOf))) counts[id] = (counts[id] ?? 0) + 1;
  }

  const writer = new PrintWriter(into, 'tasks');
  try {
    let taskIndex = 0;
    for await (const { text } of readJsonLines(file)) {
      for (const [number, copy] of copiesIn(parseJson(text))((one) => countOf(one) === 1).entries()) {
        for (const [at, part] of partsAmong(copy, countOf, taskCount).entries()) {
          const { ending, length, a, b } = part.print;
          const column = part.column | (number > 0 && at === 0 ? NEW_COPY : 0);
          for (const field of [taskIndex, column, isDistinctive(part) ? ending : ONLY_WHOLE, length, a, b])
            writer.write(field);
        }
      }
      taskIndex += 1;
    }
  } finally {
    writer.close();
  }
}

/** A copy may lack what frames every task, such as a system prompt. The rarest part comes first, as the task's key. */
function partsAmong(candidates: Candidate[], countOf: (one: Candidate) => number, taskCount: number): Candidate[] {
  const rarestAsked = Math.min(...candidates.filter(({ role }) => role === 'asked').map(countOf));
  const parts = candidates.filter((one) => {
    if (one.role === 'context') return countOf(one) < rarestAsked;
    return one.role === 'given' || countOf(one) < taskCount || countOf(one) === rarestAsked;
  });
  const rarity = (one: Candidate) => (one.print.length > 0 ? countOf(one) : taskCount + 1);
  return parts.sort((x, y) => rarity(x) - rarity(y));
}
