import type { Volume } from '../contract/api/registry.ts';
import type * as storage from '../contract/api/storage.ts';
import { type JsonTransport, runPath, verbsOf } from './calls.ts';

/** The calls that free space, and say where it went. */
export function storageApi(http: JsonTransport) {
  const { get, post, remove } = verbsOf(http);
  return {
    deleteRun: (id: string) => remove(runPath(id)),
    previewRunDeletion: (filter: storage.RunFilter) => post<storage.RunDeletion>('/api/run-deletions/previews', filter),
    deleteRuns: (run_ids: string[]) => post<storage.RunDeletion>('/api/run-deletions', { run_ids }),
    remove: (request: storage.RemovalRequest) => post<storage.Removal>('/api/removals', request),
    emptyVolume: (ref: string) => remove<Volume>('/api/volume-files', { ref }),
    storage: () => get<storage.StorageReport>('/api/storage'),
    ownerStorage: (owner?: string) => get<storage.OwnerStorage>('/api/storage/owner', { owner }),
  };
}
