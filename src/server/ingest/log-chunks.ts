import type { Db, Tables } from '../db/tables.ts';

/** Small enough that showing the end of a log reads little more than it shows. */
const CHUNK_CHARACTERS = 16 * 1024;
/** A line is cut only so that a page of chunks stays small. */
const LONGEST_CHUNK = 4 * CHUNK_CHARACTERS;

type NewChunk = Omit<Tables['log_chunks'], 'run_id' | 'seq'>;

/** Cuts the text that comes next in a run's log at line ends, and numbers its lines. */
export async function cutIntoChunks(tx: Db, runId: string, text: string): Promise<NewChunk[]> {
  const latest = await tx
    .selectFrom('log_chunks')
    .select(['lines_before', 'line_count'])
    .where('run_id', '=', runId)
    .orderBy('seq', 'desc')
    .limit(1)
    .executeTakeFirst();
  let lines_before = latest ? latest.lines_before + latest.line_count : 0;
  const chunks: NewChunk[] = [];
  for (let start = 0; start < text.length; ) {
    const content = firstChunkOf(text.slice(start, start + LONGEST_CHUNK));
    const line_count = content.split('\n').length - 1;
    chunks.push({ content, line_count, lines_before });
    lines_before += line_count;
    start += content.length;
  }
  return chunks;
}

function firstChunkOf(text: string): string {
  const isInsidePair = text.length === LONGEST_CHUNK && /[\uD800-\uDBFF]/.test(text.slice(-1));
  return text.slice(0, text.indexOf('\n', CHUNK_CHARACTERS) + 1 || text.length - Number(isInsidePair));
}
