import { queryOptions } from '@tanstack/react-query';
import { isFinal } from '../../src/contract/run-state.ts';
import { ACCESS_MS, api, LIVE_MS } from '../api.ts';

export function runOf(id: string) {
  return queryOptions({
    queryKey: ['run', id],
    queryFn: () => api.run(id),
    refetchInterval: ({ state: { data } }) => data !== undefined && (isFinal(data.state) ? 2 * ACCESS_MS : LIVE_MS),
  });
}
