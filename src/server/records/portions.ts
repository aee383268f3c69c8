// A page of episodes or samples may come to gigabytes. So its rows are listed with their sizes first, and their content
// is then read and sent a portion at a time.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { MIB } from '../../contract/limits.ts';
import { collectGarbageOf } from './garbage.ts';

const PORTION = { bytes: MIB, rows: 500 };

interface Sized {
  bytes: number;
}

/** The first rows that fit in so many bytes. The very first is always among them, so that a reader can go on. */
export function withinBytes<Row extends Sized>(rows: Row[], most = Number.POSITIVE_INFINITY): Row[] {
  let total = 0;
  return rows.filter(({ bytes }, index) => {
    total += bytes;
    return index === 0 || total <= most;
  });
}

export async function* inPortions<Row extends Sized>(rows: Row[]): AsyncGenerator<Row[]> {
  for (let next = 0; next < rows.length; ) {
    const portion = withinBytes(rows.slice(next, next + PORTION.rows), PORTION.bytes);
    yield portion;
    next += portion.length;
    // SQLite answers without leaving the event loop, so other requests would wait for the whole page.
    await yieldTurn();
    collectGarbageOf(portion[0]?.bytes ?? 0);
  }
}
