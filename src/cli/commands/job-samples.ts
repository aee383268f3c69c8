import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { ApiClient } from '../../client/api-client.ts';
import { readPages } from '../../client/pages.ts';
import type { EpisodeQuery, Run, StoredEpisode, StoredSample } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { stringifyJson } from '../../contract/json.ts';
import { escapeControlsInJson } from '../../text/colour-filter.ts';
import { count, inert } from '../output/layout.ts';
import { type CommandResult, wantsJson } from '../output/result.ts';
import { episodeText } from '../output/runs.ts';

const PAGE = 200;
const SHOWN = 20;

interface Flags extends Pick<EpisodeQuery, 'status' | 'undecided' | 'unreadable'> {
  fault?: EpisodeQuery['fault'] | true;
  task?: string;
  step?: number;
  reward?: number;
  minReward?: number;
  maxReward?: number;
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
  const filters = await filtersOf(client, run, flags);
  if (isReported && Object.values(filters).some((value) => value !== undefined))
    throw new TrainplaneError('usage', 'Only episodes can be filtered, and not the samples that a job reported.');
  const rows = readPages<Row>(
    (page) => (isReported ? client.samples(run_id, page) : client.episodes(run_id, { ...page, ...filters })),
    PAGE,
    most,
  );
  if (isExport) return exportLines(rows, run_id, flags.output);
  const all: Row[] = [];
  for await (const row of rows) all.push(row);
  return {
    json: all,
    text: all.map(rowText).join('\n') || `${run_id} ${isReported ? 'reported no samples' : 'has no such episodes'}.`,
  };
}

/** A task's id may be a number too, and then it wins over the index. */
async function filtersOf(client: ApiClient, { run_id }: Run, flags: Flags): Promise<Partial<EpisodeQuery>> {
  const { task, fault, reward } = flags;
  const isIndex =
    /^\d{1,9}$/.test(task ?? '') && (await client.episodes(run_id, { task_id: task, limit: 1 })).length === 0;
  return {
    ...(isIndex ? { task_index: Number(task) } : { task_id: task }),
    ...(fault === true ? { status: 'faulted' } : { status: flags.status, fault }),
    undecided: flags.undecided,
    unreadable: flags.unreadable,
    train_step: flags.step,
    min_reward: reward ?? flags.minReward,
    max_reward: reward ?? flags.maxReward,
  };
}

async function exportLines(rows: AsyncGenerator<Row>, runId: string, file: string | undefined): Promise<CommandResult> {
  // Before the file is opened, so that a refusal leaves it as it was.
  const first = await rows.next();
  let written = 0;
  async function* lines(): AsyncGenerator<string> {
    for (let row = first; !row.done; row = await rows.next(), written++)
      yield `${escapeControlsInJson(stringifyJson(row.value))}\n`;
  }
  await pipeline(lines, file ? createWriteStream(file) : process.stdout, { end: Boolean(file) });
  return {
    json: { file, samples: written },
    text: file ? `Wrote ${count(written, 'sample')} of ${runId} to ${file}.` : '',
  };
}

function rowText(row: Row): string {
  if ('episode_id' in row) return episodeText(row);
  return inert(`#${row.seq}${row.step === null ? '' : `  step ${row.step}`}  ${stringifyJson(row.sample)}`);
}
