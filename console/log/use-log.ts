import { useQuery, useQueryClient } from '@tanstack/react-query';
import { useRef } from 'react';
import type { LogWindow } from '../../src/contract/api/browsing.ts';
import type { Run } from '../../src/contract/api/runs.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { api, LIVE_MS } from '../api.ts';

/** Past this, the page takes no more lines by itself, and following starts again from the end. */
const MOST_CHARACTERS = 256 * 1024;

type Direction = 'earlier' | 'later';

export interface HeldLog extends LogWindow {
  /** Its end was read after the run had ended. Until then, the last lines may be still to come. */
  isSettled: boolean;
}

/**
 * A stretch of a run's log that can grow at both ends. It starts at the end, or around the chunk `at`. Whatever the
 * job prints later is either added, or shown to exist by `more`.
 */
export function useLog({ run_id: id, state }: Run, at: number | undefined, isFollowing: boolean) {
  const queries = useQueryClient();
  const queryKey = ['log', id, at];
  const asked = useRef<Direction>(undefined);

  const read = async (): Promise<HeldLog> => {
    const held = queries.getQueryData<HeldLog>(queryKey);
    const direction = asked.current;
    asked.current = undefined;
    if (held && direction === 'earlier')
      return { ...held, ...joined(await api.logWindow(id, { before: held.first }), held) };
    const isSettled = isFinal(state);
    if (!held) return { ...(await (at === undefined ? api.logWindow(id, {}) : around(id, at))), isSettled };
    const later = await api.logWindow(id, { after: held.last });
    const isTooMuch = !direction && later.text !== '' && (later.more || held.text.length > MOST_CHARACTERS);
    if (!isTooMuch) return { ...joined(held, later), isSettled };
    return isFollowing ? { ...(await api.logWindow(id, {})), isSettled } : { ...held, more: true };
  };
  const query = useQuery({
    queryKey,
    queryFn: read,
    gcTime: 0,
    refetchOnWindowFocus: false,
    refetchInterval: ({ state: { data } }) => data && (data.more ? isFollowing : !data.isSettled) && LIVE_MS / 2,
  });

  const extend = (direction: Direction) => {
    asked.current = direction;
    void query.refetch();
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
