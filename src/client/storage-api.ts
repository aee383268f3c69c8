import { type JsonTransport, runPath, verbsOf } from './calls.ts';

/** The calls that free space, and say where it went. */
export function storageApi(http: JsonTransport) {
  const { remove } = verbsOf(http);
  return {
    deleteRun: (id: string) => remove(runPath(id)),
  };
}
