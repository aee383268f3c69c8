// A task is stored as its parts: the texts that a row must hold, all of them, to be a copy of it.
import { type JsonObject, parseJson } from '../../contract/json.ts';
import { publicTask, type Task, textOf } from '../../contract/task.ts';
import { attachmentsOf, isChat } from '../chat.ts';
import { findColumn, valueAt } from '../columns.ts';
import { openDataFile } from '../formats/data-file.ts';
import { readJsonLines } from '../formats/json.ts';
import { KeyTable } from '../key-table.ts';
import { columnTag, NO_COLUMN, spellingOf } from './marks.ts';
import { ENDING_LENGTH, type Print, printOf } from './running-hash.ts';
import { PrintWriter } from './stored.ts';

/** The ending of a part that is too short to mean anything inside a longer text. */
export const ONLY_WHOLE = -1;

const DISTINCTIVE_WORDS = 4;
const DISTINCTIVE_LENGTH = 14;
const WORD = /\p{sc=Han}|(?:(?!\p{sc=Han})[\p{L}\p{N}])+/gu;

interface Candidate {
  /** What is `asked` is a user's turn. `context` is another turn, and what is `given` is an input or an attachment. */
  role: 'asked' | 'context' | 'given';
  text: string;
  print: Print;
  column: number;
}

/** Fingerprints one split's `<split>.jsonl`, as a push wrote it. The result holds hashes and lengths, and no text. */
export async function fingerprintTasks(bundleTaskFile: string, inputs: string[], into: string): Promise<void> {
  const texts = new KeyTable();
  const counts: number[] = [];
  const idOf = ({ print }: Candidate) => texts.add(print.a, print.b, print.length);
  let taskCount = 0;
  for await (const candidates of readCandidates(bundleTaskFile, inputs)) {
    taskCount += 1;
    for (const id of new Set(candidates.map(idOf))) counts[id] = (counts[id] ?? 0) + 1;
  }

  const writer = new PrintWriter(into, 'tasks');
  try {
    let taskIndex = 0;
    for await (const candidates of readCandidates(bundleTaskFile, inputs)) {
      for (const { text, print, column } of partsAmong(candidates, (one) => counts[idOf(one)] ?? 0, taskCount)) {
        const ending = isDistinctive(text, print) ? print.ending : ONLY_WHOLE;
        for (const field of [taskIndex, column, ending, print.length, print.a, print.b]) writer.write(field);
      }
      taskIndex += 1;
    }
  } finally {
    writer.close();
  }
}

async function* readCandidates(path: string, inputs: string[]): AsyncGenerator<Candidate[]> {
  for await (const { text } of readJsonLines(await openDataFile(path, path))) {
    const task = parseJson(text) as Task;
    const turns = publicTask(task).messages.flatMap((message) => [
      candidate(message.role === 'user' ? 'asked' : 'context', textOf(message.content)),
      ...attachmentsOf(message).flatMap(addressesIn),
    ]);
    yield [...turns.filter(({ print }) => print.length > 0), ...inputs.flatMap((name) => inputOf(task, name))];
  }
}

function candidate(role: Candidate['role'], text: string, column = NO_COLUMN): Candidate {
  return { role, text, print: printOf(text), column };
}

/** An image's address or data, without the wrapping, which differs from one API to the next. */
function addressesIn(attachment: unknown): Candidate[] {
  if (typeof attachment === 'string') return [candidate('given', attachment)];
  const members = Object.entries(attachment ?? {}).filter(([key]) => !['type', 'detail'].includes(key));
  return members.flatMap(([, value]) => (typeof value === 'number' ? [] : addressesIn(value)));
}

function inputOf(columns: JsonObject, name: string): Candidate[] {
  const value = valueAt(findColumn(name, columns) ?? name, columns);
  if (!isChat(value)) return [candidate('given', spellingOf(value), columnTag(name))];
  return value.map(({ content }) => candidate('given', textOf(content))).filter(({ print }) => print.length > 0);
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

function isDistinctive(text: string, { length }: Print): boolean {
  if (length >= DISTINCTIVE_LENGTH) return true;
  return length >= ENDING_LENGTH && (text.match(WORD)?.length ?? 0) >= DISTINCTIVE_WORDS;
}
