import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { ApiClient } from '../../client/api-client.ts';
import { readShortPages } from '../../client/pages.ts';
import type { PageQuery, Run, StoredEpisode, StoredSample } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { stringifyJson } from '../../contract/json.ts';
import { MIB } from '../../contract/limits.ts';
import { escapeControlsInJson, onlyColours } from '../../text/colour-filter.ts';
import { count, inert } from '../output/layout.ts';
import { isMixed } from '../output/mix.ts';
import { type CommandResult, note, wantsJson } from '../output/result.ts';
import { episodeText } from '../output/runs.ts';
import { type FilterFlags, filtersOf } from './episode-filters.ts';

const PAGE = 200;
const PAGE_BYTES = 8 * MIB;
const SHOWN = 20;

interface Flags extends FilterFlags {
  limit?: number;
  jsonl?: boolean;
  output?: string;
  reported?: boolean;
}

type Row = StoredEpisode | StoredSample;

export async function samples(client: ApiClient, run: Run, flags: Flags): Promise<CommandResult> {
  const { run_id } = run;
  const isExport = flags.output || (flags.jsonl && !wantsJson());
  const most = (flags.limit ?? (isExport ? 0 : SHOWN)) || undefined;
  const isReported = flags.reported || !run.environment;
  const filters = await filtersOf(client, run_id, flags);
  if (isReported && Object.values(filters).some((value) => value !== undefined))
    throw new TrainplaneError('usage', 'Only episodes can be filtered, and not the samples that a job reported.');
  // What is exported is usually trained on, and validation must stay apart from that.
  const leftOut = isExport && !isReported && flags.validation === undefined && run.operation === 'train';
  if (leftOut) filters.validation = false;
  if (leftOut && run.episodes.validation)
    note('Validation episodes are left out. Add --validation to export those instead.');
  const read = (page: PageQuery) => {
    const query = { ...page, max_bytes: PAGE_BYTES };
    return isReported ? client.samples(run_id, query) : client.episodes(run_id, { ...query, ...filters });
  };
  const rows = readShortPages<Row>(read, PAGE, most);
  if (isExport) {
    const { output: file } = flags;
    const written = await write(rows, (row) => `${stringifyJson(row)}\n`, file);
    return {
      json: { file, samples: written },
      text: file ? `Wrote ${count(written, 'sample')} of ${run_id} to ${file}.` : '',
    };
  }
  if (wantsJson()) {
    const written = await write(rows, (row, index) => (index === 0 ? '[' : ',') + stringifyJson(row));
    console.log(written === 0 ? '[]' : ']');
    return { json: undefined, text: '' };
  }
  const shown = await write(rows, (row) => `${onlyColours(rowText(row, run))}\n`);
  const none = `${run_id} ${isReported ? 'reported no samples' : 'has no such episodes'}.`;
  return { json: undefined, text: shown === 0 ? none : '' };
}

/** Writes each row as it comes, since together they may come to gigabytes, and gives their number. */
async function write(
  rows: AsyncGenerator<Row>,
  textOf: (row: Row, index: number) => string,
  file?: string,
): Promise<number> {
  // Before the file is opened, so that a refusal leaves it as it was.
  const first = await rows.next();
  let written = 0;
  async function* texts(): AsyncGenerator<string> {
    for (let row = first; !row.done; row = await rows.next()) yield escapeControlsInJson(textOf(row.value, written++));
  }
  await pipeline(texts, file ? createWriteStream(file) : process.stdout, { end: Boolean(file) });
  return written;
}

function rowText(row: Row, run: Run): string {
  if ('episode_id' in row) return episodeText(row, isMixed(run));
  return inert(`#${row.seq}${row.step === null ? '' : `  step ${row.step}`}  ${stringifyJson(row.sample)}`);
}
