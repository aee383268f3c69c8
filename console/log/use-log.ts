import { useQuery, useQueryClient } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import type { LogWindow } from '../../src/contract/api/browsing.ts';
import type { Run } from '../../src/contract/api/runs.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { api, LIVE_MS } from '../api.ts';

/** Past this, following a log starts again from its end, so that the page stays light. */
const MOST_CHARACTERS = 256 * 1024;

type Direction = 'earlier' | 'later';

/** A stretch of a run's log that can grow at both ends. It starts at the end, or around the chunk `at`. */
export function useLog({ run_id: id, state }: Run, at: number | undefined, isFollowing: boolean) {
  const queries = useQueryClient();
  const queryKey = ['log', id, at];
  const asked = useRef<Direction>(undefined);

  const read = async (): Promise<LogWindow> => {
    const held = queries.getQueryData<LogWindow>(queryKey);
    const direction = asked.current;
    asked.current = undefined;
    if (!held) return at === undefined ? api.logWindow(id, {}) : around(id, at);
    if (direction === 'earlier') return joined(await api.logWindow(id, { before: held.first }), held);
    const later = await api.logWindow(id, { after: held.last });
    const isBehind = later.more || held.text.length > MOST_CHARACTERS;
    return isBehind && later.text && !direction ? api.logWindow(id, {}) : joined(held, later);
  };
  const query = useQuery({
    queryKey,
    queryFn: read,
    gcTime: 0,
    refetchOnWindowFocus: false,
    refetchInterval: isFollowing && !isFinal(state) && LIVE_MS / 2,
  });

  // The last lines may have come between the latest poll and the run's end.
  const { refetch, isSuccess } = query;
  const wasLive = useRef(!isFinal(state));
  useEffect(() => {
    if (wasLive.current && isFinal(state) && isFollowing && isSuccess) void refetch();
  }, [state, isFollowing, isSuccess, refetch]);

  const extend = (direction: Direction) => {
    asked.current = direction;
    void refetch();
  };
  return { query, extend };
}

async function around(id: string, chunk: number): Promise<LogWindow> {
  const [earlier, later] = await Promise.all([
    api.logWindow(id, { before: chunk }),
    api.logWindow(id, { after: chunk - 1 }),
  ]);
  return joined(earlier, later);
}

function joined(earlier: LogWindow, later: LogWindow): LogWindow {
  if (!earlier.text) return later;
  return { ...later, text: earlier.text + later.text, line: earlier.line, first: earlier.first };
}
