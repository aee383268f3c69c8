import { useInfiniteQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect } from 'react';
import { Link } from 'react-router';
import type { Run } from '../../src/contract/api/runs.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { api, LIVE_MS } from '../api.ts';
import { count } from '../ui/format.ts';
import { runTab } from '../ui/links.tsx';
import { Empty, Loaded, Loading } from '../ui/states.tsx';

const ENOUGH = 100;

export function LogMatches({ run: { run_id: runId, state }, text }: { run: Run; text: string }): ReactNode {
  const query = useInfiniteQuery({
    queryKey: ['log-search', runId, text],
    queryFn: async ({ pageParam: after }) => ({
      isSettled: isFinal(state),
      ...(await api.searchLog(runId, { text, after })),
    }),
    initialPageParam: 0,
    getNextPageParam: ({ next, isSettled, searched_to }) => next ?? (isSettled ? null : searched_to),
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const { hasNextPage, isFetching, isError, fetchNextPage, data } = query;
  const latest = data?.pages.at(-1);
  const found = data?.pages.flatMap((page) => page.matches) ?? [];
  // A line that was unfinished when it first matched is found again.
  const matches = [...new Map(found.map((match) => [match.line, match])).values()];
  const isCaughtUp = latest?.next === null;
  // Each request searches only so far, so it goes on by itself until there is something to read.
  const goesOn = hasNextPage && !isError && (matches.length < ENOUGH || latest?.matches.length === 0);
  const searched = data?.pages.length;
  useEffect(() => {
    if (!searched || !goesOn || isFetching) return;
    const timer = setTimeout(() => fetchNextPage(), isCaughtUp ? LIVE_MS : 0);
    return () => clearTimeout(timer);
  }, [searched, goesOn, isCaughtUp, isFetching, fetchNextPage]);

  return (
    // Reading it anew would repeat every request of a search that has followed a run for hours.
    <Loaded query={{ data, error: query.error, refetch: data ? fetchNextPage : query.refetch }}>
      {() => {
        if (matches.length === 0 && !isCaughtUp) return !isError && <Loading label="Searching…" />;
        if (matches.length === 0) return <Empty title={hasNextPage ? 'No line matches yet' : 'No line matches'} />;
        return (
          <section className="log" aria-label="Matching lines">
            <p role="status">
              {count(matches.length, 'line')}
              {hasNextPage && ' so far'}. Pick one to see it in its place.
            </p>
            {matches.map(({ line, chunk, text: content }) => (
              <Link
                key={line}
                className="line"
                data-line={line}
                to={runTab(runId, 'log', { search: text, chunk, line })}
                preventScrollReset
              >
                <Marked content={content} wanted={text} />
              </Link>
            ))}
            {hasNextPage && !goesOn && (
              <button type="button" className="more" disabled={isFetching} onClick={() => fetchNextPage()}>
                Search further
              </button>
            )}
          </section>
        );
      }}
    </Loaded>
  );
}

function Marked({ content, wanted }: { content: string; wanted: string }): ReactNode {
  const start = Math.max(0, content.toLowerCase().indexOf(wanted.toLowerCase()));
  return (
    <span>
      {content.slice(0, start)}
      <mark>{content.slice(start, start + wanted.length)}</mark>
      {content.slice(start + wanted.length)}
    </span>
  );
}
