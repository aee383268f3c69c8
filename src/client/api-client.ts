import type { Readable } from 'node:stream';
import type * as registry from '../contract/api/registry.ts';
import { runPath, segment } from './calls.ts';
import { jsonApi } from './json-api.ts';
import { type Endpoint, Transport } from './transport.ts';

/** A user's side of the API, from Node: the JSON calls, and those that stream files. */
export function apiClient(endpoint: () => Endpoint) {
  const http = new Transport(endpoint);
  return {
    ...jsonApi(http),
    serverUrl: () => endpoint().url,
    push: (kind: registry.ArtifactKind, query: registry.PushQuery, archive: Readable) =>
      http.json<registry.Pushed>('POST', `/api/registry/${kind}`, { query, archive }),
    datasetFromRun: (id: string, query: registry.EpisodeFilters, body: registry.FromRunRequest) =>
      http.json<registry.PublishedFromRun>('POST', runPath(id, '/dataset'), { query, body, isSlow: true }),
    filter: (query: { ref: string; digest: string }, archive: Readable) =>
      http.stream('POST', '/api/filter', { query, archive }),
    pushVolume: (name: string, query: { digest: string; replace: boolean; owner?: string }, archive: Readable) =>
      http.json<registry.Volume>('POST', `/api/volumes/${segment(name)}`, { query, archive }),
    uploadPackage: (archive: Readable) => http.json<{ digest: string }>('POST', '/api/packages', { archive }),
    outputFile: (id: string, path: string) => http.stream('GET', runPath(id, '/files/content'), { query: { path } }),
  };
}

export type ApiClient = ReturnType<typeof apiClient>;
