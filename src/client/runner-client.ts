import type { Readable } from 'node:stream';
import type { Batch, Credentials, ExitRecord, Launch, StreamKind } from '../contract/api/ingest.ts';
import type { Pushed } from '../contract/api/registry.ts';
import type { NodesOrder } from '../contract/executor.ts';
import type { JobSpec } from '../contract/job-spec.ts';
import { type Endpoint, Transport } from './transport.ts';

/** A runner's side of the API. Its token says which run it speaks for. Every call is safe to repeat. */
export function runnerClient(endpoint: () => Endpoint) {
  const http = new Transport(endpoint);
  return {
    serverUrl: () => endpoint().url,
    spec: () => http.json<JobSpec>('GET', '/api/runner/spec'),
    archive: (digest: string) => http.stream('GET', `/api/runner/archives/${digest}`),
    rollouts: () => http.stream('GET', '/api/runner/rollouts'),
    credentials: () => http.json<Credentials>('POST', '/api/runner/credentials', { body: {} }),
    standing: () => http.json<{ stop_requested: boolean }>('GET', '/api/runner/standing'),
    startNodes: (body: NodesOrder) => http.json<{ ok: true }>('POST', '/api/runner/nodes', { body }),
    launch: () => http.json<Launch>('POST', '/api/runner/launch', { body: {} }),
    send: (kind: StreamKind, query: Pick<Batch, 'sender' | 'start'>, lines: Buffer) =>
      http.json<{ position: number }>('POST', `/api/runner/spools/${kind}`, { query, lines }),
    publishDataset: (digest: string, archive: Readable) =>
      http.json<Pushed>('POST', '/api/runner/dataset', { query: { digest }, archive }),
    exit: (body: ExitRecord) => http.json<{ ok: true }>('POST', '/api/runner/exit', { body }),
  };
}

export type RunnerClient = ReturnType<typeof runnerClient>;
