import { once } from 'node:events';
import type { ApiClient } from '../../client/api-client.ts';
import { whileServerIsAway } from '../../client/retry.ts';
import type { RunDetail } from '../../contract/api/runs.ts';
import { isFinal } from '../../contract/run-state.ts';
import { ColourFilter } from '../../text/colour-filter.ts';
import { note } from '../output/result.ts';

const RETRYING = {
  forMs: 10 * 60_000,
  onFirstFailure: () =>
    note('The server is away. The job is not affected. Waiting for the server; "tp server start" brings it back.'),
};

interface Following {
  /** How many lines back to start; by default, at the beginning. */
  tail?: number;
  /** False reads only what is there now. */
  untilEnd: boolean;
  write(text: string): unknown;
}

/** With `untilEnd` it goes on into the run's retries. It gives the id of the last run that it read. */
export async function followLog(api: ApiClient, runId: string, { tail, untilEnd, write }: Following): Promise<string> {
  let after: number | undefined;
  let lastWait: string | null = null;
  while (true) {
    const query = after === undefined ? { tail } : { after, wait: untilEnd };
    const page = await whileServerIsAway(() => api.logs(runId, query), RETRYING);
    if (page.state === 'queued' && page.reason && page.reason !== lastWait) note(page.reason);
    lastWait = page.reason;
    await write(page.text);
    after = page.next;
    if (page.more || (untilEnd && (!isFinal(page.state) || page.retry_pending))) continue;
    if (!untilEnd || !page.retried_by) return runId;
    note(`${runId} ${page.state}, and is retried as ${page.retried_by}.`);
    return followLog(api, page.retried_by, { untilEnd, write, tail });
  }
}

/** Prints a log with no escape codes but its colours. It waits for a slow reader, so a long log is never held in memory. */
export async function printLog(
  api: ApiClient,
  runId: string,
  stream: NodeJS.WriteStream,
  extent: Omit<Following, 'write'>,
): Promise<string> {
  const filter = new ColourFilter();
  const write = (text: string) => stream.write(filter.push(text)) || once(stream, 'drain');
  return followLog(api, runId, { ...extent, write }).finally(() => stream.write(filter.end()));
}

/** Waits without printing the log, and gives the run, or its last retry, as it ended. */
export async function untilEnded(api: ApiClient, runId: string): Promise<RunDetail> {
  const last = await followLog(api, runId, { tail: 1, untilEnd: true, write: () => {} });
  return whileServerIsAway(() => api.run(last), { forMs: 60_000 });
}
