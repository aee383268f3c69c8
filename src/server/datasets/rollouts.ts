import { setImmediate as yieldTurn } from 'node:timers/promises';
import { sql } from 'kysely';
import type { EpisodeQuery } from '../../contract/api/runs.ts';
import { LEFT_OUT_KEYS, type LeftOut, type LeftOutReason } from '../../contract/left-out.ts';
import { parseEpisode } from '../../contract/spooled-episode.ts';
import type { Db, EpisodeRow } from '../db/tables.ts';
import { episodePage } from '../records/episode-filters.ts';
import { RECORD_PLACE, type RecordPlace, withRecords } from '../records/episode-rows.ts';
import { inPortions } from '../records/portions.ts';
import { type Conversation, conversationOf, type Setting } from './conversation.ts';

const PAGE = 1000;
const COLUMNS = [...RECORD_PLACE, 'task_index', 'status', 'validation', 'cut_off', 'reward'] as const;

export type Place = RecordPlace & Pick<EpisodeRow, 'task_index' | 'status' | 'validation' | 'cut_off' | 'reward'>;

export interface Rollout {
  place: Place;
  conversation: Conversation;
}

export interface Selection extends Setting {
  runId: string;
  /** `before` is set, so that a run that is still playing cannot keep the walk going. */
  filters: Omit<EpisodeQuery, 'after' | 'limit' | 'newest_first'>;
  keepCutOff: boolean;
  signal: AbortSignal;
}

/** Walks through the episodes that match the filters, gives those that may be trained on, and counts the others. */
export class Rollouts {
  readonly leftOut = Object.fromEntries(LEFT_OUT_KEYS.map((reason) => [reason, 0])) as LeftOut;
  readonly #db: Db;
  readonly #selection: Selection;

  constructor(db: Db, selection: Selection) {
    this.#db = db;
    this.#selection = selection;
  }

  async *inOrder(): AsyncGenerator<Rollout> {
    for await (const page of this.#pagesInOrder()) yield* this.#usable(page);
  }

  /** In a mix, the tasks that have one index in their environments come together. */
  async *byTaskIndex(): AsyncGenerator<Rollout> {
    // The order comes from an index of all episodes. With filters in the same query, each page might sort the whole run.
    const ofRun = this.#db.selectFrom('episodes').where('run_id', '=', this.#selection.runId);
    for (let last = { task_index: -1, seq: 0 }; ; ) {
      const keys = await ofRun
        .select(['task_index', 'seq'])
        .where(sql<boolean>`(task_index, seq) > (${last.task_index}, ${last.seq})`)
        .orderBy('task_index')
        .orderBy('seq')
        .limit(PAGE)
        .execute();
      const final = keys.at(-1);
      if (!final) return;
      const seqs = keys.map(({ seq }) => seq);
      const page = await (await this.#page(0)).where('seq', 'in', seqs).execute();
      for await (const portion of inPortions(page.sort(byTask))) {
        // Records that were stored together are compressed together, so they are read in that order.
        const read: Rollout[] = [];
        for await (const rollout of this.#usable(portion.toSorted((a, b) => a.seq - b.seq))) read.push(rollout);
        yield* read.sort((a, b) => byTask(a.place, b.place));
      }
      last = final;
    }
  }

  /** The different rewards, up to `most` of them. It reads no records. */
  async rewards(most: number): Promise<number[]> {
    const rewards = new Set<number>();
    for await (const page of this.#pagesInOrder()) {
      for (const place of page) if (!this.#reasonAgainst(place)) rewards.add(Number(place.reward));
      if (rewards.size >= most) break;
    }
    return [...rewards].slice(0, most);
  }

  /** For one that was given before, and was not kept in memory. */
  async readAgain(place: Place): Promise<Conversation> {
    for await (const { conversation } of this.#usable([place])) return conversation;
    throw new Error(`Episode ${place.seq} of ${this.#selection.runId} changed while it was being read.`);
  }

  async *#pagesInOrder(): AsyncGenerator<Place[]> {
    for (let after = 0; ; ) {
      const page = await (await this.#page(after)).execute();
      yield page;
      const last = page[PAGE - 1];
      if (!last) return;
      after = last.seq;
    }
  }

  async #page(after: number) {
    const { runId, filters, signal } = this.#selection;
    // SQLite answers without leaving the event loop, so other requests would wait for the whole walk.
    await yieldTurn();
    signal.throwIfAborted();
    return (await episodePage(this.#db, runId, { ...filters, after, limit: PAGE, newest_first: false })).select(
      COLUMNS,
    );
  }

  async *#usable(places: Place[]): AsyncGenerator<Rollout> {
    const wanted = places.filter((place) => {
      const reason = this.#reasonAgainst(place);
      if (reason) this.leftOut[reason] += 1;
      return !reason;
    });
    for await (const portion of withRecords(this.#db, this.#selection.runId, wanted)) {
      this.#selection.signal.throwIfAborted();
      for (const { record, ...place } of portion) {
        const conversation = conversationOf(parseEpisode(record.toString()), this.#selection);
        if (typeof conversation === 'string') this.leftOut[conversation] += 1;
        else yield { place, conversation };
      }
    }
  }

  #reasonAgainst({ validation, status, cut_off }: Place): LeftOutReason | undefined {
    if (validation) return 'validation';
    if (status !== 'scored') return status;
    return cut_off && !this.#selection.keepCutOff ? 'cut_off' : undefined;
  }
}

function byTask(a: Place, b: Place): number {
  return a.task_index - b.task_index || a.seq - b.seq;
}
