// An evaluation's steps are noted on disk before they are taken. Otherwise, an attempt that was open when its episode
// server was killed would be played afresh, and a bad start would be forgiven.

import { existsSync, rmSync } from 'node:fs';
import type { EpisodeRecord, Step } from '../contract/episode.ts';
import { parseJson, stringifyJson } from '../contract/json.ts';
import { readLines } from '../files/lines.ts';
import { SpoolWriter } from '../files/spool.ts';
import { groupByTurn } from './conversation.ts';
import { storable } from './storable.ts';

/** The episode as it would be recorded if it were now abandoned, with only the steps from `from` on. */
type Note = EpisodeRecord & { from: number };

const notesOf = (spoolFile: string) => `${spoolFile}.open`;

export class AttemptNotes {
  readonly #file: string;
  readonly #latestNoted = new WeakMap<Step[], number>();
  #spool: SpoolWriter | undefined;

  /** `spoolFile` is where the episodes are recorded when they end. */
  constructor(spoolFile: string) {
    this.#file = notesOf(spoolFile);
  }

  note(episode: EpisodeRecord): void {
    // The turn that was noted last time has its results by now, so it is noted again.
    const from = this.#latestNoted.get(episode.steps) ?? 0;
    const note: Note = {
      ...episode,
      from,
      steps: episode.steps.slice(from),
      ...(from > 0 && { prompt: undefined, opening: undefined }),
    };
    this.#spool ??= new SpoolWriter(this.#file);
    this.#spool.append(stringifyJson(note));
    this.#latestNoted.set(episode.steps, episode.steps.length - (groupByTurn(note.steps).at(-1)?.length ?? 0));
  }

  /** For when every episode has its record. */
  discard(): void {
    rmSync(this.#file, { force: true });
  }
}

/** Records as abandoned the attempts that a dead episode server left open. It may be repeated. */
export async function recordOpenAttempts(spoolFile: string): Promise<void> {
  const file = notesOf(spoolFile);
  if (!existsSync(file)) return;
  const recorded = new Set<string>();
  for await (const { episode_id } of wholeRecords<EpisodeRecord>(spoolFile)) recorded.add(episode_id);
  const open = new Map<string, EpisodeRecord>();
  for await (const { from, ...note } of wholeRecords<Note>(file)) {
    if (recorded.has(note.episode_id)) continue;
    const earlier = open.get(note.episode_id);
    open.set(note.episode_id, {
      ...earlier,
      ...note,
      steps: [...(earlier?.steps.slice(0, from) ?? []), ...note.steps],
    });
  }
  const spool = new SpoolWriter(spoolFile);
  try {
    // This ends a last record that lacks only its line break, which was counted above.
    spool.append('');
    for (const episode of open.values()) spool.append(storable(episode));
  } finally {
    spool.close();
  }
  rmSync(file);
}

async function* wholeRecords<Record>(file: string): AsyncGenerator<Record> {
  for await (const line of readLines(file)) {
    try {
      yield parseJson(line) as Record;
    } catch {
      // It was cut short, so no client was ever told of it.
    }
  }
}
