import type { Readable } from 'node:stream';
import type { Batch, Credentials, ExitRecord, Launch, Standing, StreamKind } from '../contract/api/ingest.ts';
import type { Pushed } from '../contract/api/registry.ts';
import { TrainplaneError } from '../contract/errors.ts';
import type { NodeLaunch } from '../contract/executor.ts';
import { readSpec } from '../contract/stored-spec.ts';
import type { ImageRecord } from '../contract/workspace.ts';
import { type Endpoint, Transport } from './transport.ts';

type Origin = Pick<Batch, 'sender' | 'start'>;
type Receipt = { position: number };

/** A runner's side of the API. Its token says which run it speaks for. Every call is safe to repeat. */
export function runnerClient(endpoint: () => Endpoint) {
  let latest: Endpoint | undefined;
  const remembered = () => {
    latest = endpoint();
    return latest;
  };
  // A proxy's refusal says nothing about the run, and an administrator can mend it while the job goes on.
  const http = new Transport(remembered, { outwaitsObstacles: true });
  return {
    /** Where the latest call went, since the server may have gone away after answering it. */
    serverUrl: () => (latest ?? endpoint()).url,
    spec: async () => readSpec(await http.json('GET', '/api/runner/spec'), "The run's spec"),
    archive: (digest: string) => http.stream('GET', `/api/runner/archives/${digest}`),
    rollouts: () => http.stream('GET', '/api/runner/rollouts'),
    credentials: () => http.json<Credentials>('POST', '/api/runner/credentials', { body: {} }),
    standing: () => http.json<Standing>('GET', '/api/runner/standing'),
    startNodes: (body: NodeLaunch) => http.json<{ ok: true }>('POST', '/api/runner/nodes', { body }),
    launch: (images?: ImageRecord[]) => http.json<Launch>('POST', '/api/runner/launch', { body: { images } }),
    send: (kind: StreamKind, from: Origin, lines: Buffer) => sendLines(http, kind, from, lines),
    publishDataset: (digest: string, archive: Readable) =>
      http.json<Pushed>('POST', '/api/runner/dataset', { query: { digest }, archive }),
    exit: (body: ExitRecord) => http.json<{ ok: true }>('POST', '/api/runner/exit', { body }),
  };
}

export type RunnerClient = ReturnType<typeof runnerClient>;

async function sendLines(http: Transport, kind: StreamKind, from: Origin, lines: Buffer): Promise<Receipt> {
  try {
    return await http.json<Receipt>('POST', `/api/runner/spools/${kind}`, { query: from, lines });
  } catch (error) {
    if (!(error instanceof TrainplaneError && error.code === 'not_found')) throw error;
    // A server of 0.1.0 lacks that route. It starts this runner if its installation is upgraded while it runs.
    const body: Batch = { ...from, end: from.start + lines.length, lines: lines.toString().split('\n').slice(0, -1) };
    return http.json<Receipt>('POST', `/api/runner/streams/${kind}`, { body });
  }
}
