// A log read from its end or its middle, and searched. No request reads more than a bounded part of it.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import type { LogMatches, LogSearchQuery, LogWindow, LogWindowQuery } from '../../contract/api/browsing.ts';
import { shownLine, withoutColour } from '../../text/terminal.ts';
import type { Db, Tables } from '../db/tables.ts';

const WINDOW = { characters: 64 * 1024, lines: 300 };
const SEARCH = { characters: 16 * 1024 * 1024, chunks: 50_000, matches: 200 };
const LONGEST_MATCH = 1000;
const LONGEST_LINE = 1024 * 1024;
const MOST_CHUNKS_AT_ONCE = 256;

type Chunk = Tables['log_chunks'];

export async function readLogWindow(db: Db, runId: string, { after, before }: LogWindowQuery): Promise<LogWindow> {
  const isBackward = after === undefined;
  const chunks: Chunk[] = [];
  let [characters, lines] = [0, 0];
  for await (const chunk of chunksFrom(db, runId, after ?? before ?? Number.MAX_SAFE_INTEGER, isBackward)) {
    chunks.push(chunk);
    characters += chunk.content.length;
    lines += chunk.line_count;
    if (characters >= WINDOW.characters || lines >= WINDOW.lines) break;
  }
  if (isBackward) chunks.reverse();
  const last = chunks.at(-1)?.seq ?? after ?? 0;
  return {
    text: chunks.map(({ content }) => content).join(''),
    line: (chunks[0]?.lines_before ?? 0) + 1,
    first: chunks[0]?.seq ?? last + 1,
    last,
    more: Boolean(await chunkAt(db, runId, last + 1)),
  };
}

export async function* wholeLog(db: Db, runId: string): AsyncGenerator<string> {
  for await (const { content } of chunksFrom(db, runId, 0, false)) yield content;
}

export async function searchLog(db: Db, runId: string, { text, after }: LogSearchQuery): Promise<LogMatches> {
  const wanted = text.toLowerCase();
  const matches: LogMatches['matches'] = [];
  const look = (raw: string, line: number, chunk: number) => {
    const shown = withoutColour(shownLine(raw));
    const at = shown.toLowerCase().indexOf(wanted);
    const start = Math.max(0, at + wanted.length - LONGEST_MATCH * 0.75);
    if (at >= 0) matches.push({ line, chunk, text: shown.slice(start, start + LONGEST_MATCH) });
  };

  let latest = await chunkAt(db, runId, after);
  let unfinished = latest?.content.split('\n').at(-1) ?? '';
  let characters = 0;
  for await (const chunk of chunksFrom(db, runId, after, false)) {
    const isSpent = characters >= SEARCH.characters || chunk.seq - after > SEARCH.chunks;
    if (isSpent || matches.length >= SEARCH.matches)
      return { matches, next: chunk.seq - 1, searched_to: chunk.seq - 1 };
    latest = chunk;
    characters += chunk.content.length;
    const end = chunk.content.lastIndexOf('\n');
    if (end >= 0) {
      const whole = unfinished + chunk.content.slice(0, end);
      if (withoutColour(whole).toLowerCase().includes(wanted))
        for (const [index, line] of whole.split('\n').entries()) look(line, chunk.lines_before + index + 1, chunk.seq);
    }
    unfinished = (end >= 0 || unfinished.length > LONGEST_LINE ? '' : unfinished) + chunk.content.slice(end + 1);
  }
  if (latest) look(unfinished, latest.lines_before + latest.line_count + 1, latest.seq);
  return { matches, next: null, searched_to: latest?.seq ?? after };
}

/** Chunks range from a few characters to thousands, so it reads few at first and more each time. */
async function* chunksFrom(db: Db, runId: string, seq: number, isBackward: boolean): AsyncGenerator<Chunk> {
  for (let size = 2; ; size = Math.min(size * 4, MOST_CHUNKS_AT_ONCE)) {
    const chunks = await chunksOf(db, runId)
      .where('seq', isBackward ? '<' : '>', seq)
      .orderBy('seq', isBackward ? 'desc' : 'asc')
      .limit(size)
      .execute();
    yield* chunks;
    if (chunks.length < size) return;
    seq = chunks.at(-1)?.seq ?? seq;
    // SQLite answers without leaving the event loop, so other requests would wait for a whole search.
    await yieldTurn();
  }
}

function chunkAt(db: Db, runId: string, seq: number): Promise<Chunk | undefined> {
  return chunksOf(db, runId).where('seq', '=', seq).executeTakeFirst();
}

function chunksOf(db: Db, runId: string) {
  return db.selectFrom('log_chunks').selectAll().where('run_id', '=', runId);
}
