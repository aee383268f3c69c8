import { useInfiniteQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect } from 'react';
import { Link } from 'react-router';
import { api } from '../api.ts';
import { count } from '../ui/format.ts';
import { runTab } from '../ui/links.tsx';
import { Empty, Loaded, Loading } from '../ui/states.tsx';

const ENOUGH = 100;

export function LogMatches({ runId, text }: { runId: string; text: string }): ReactNode {
  const query = useInfiniteQuery({
    queryKey: ['log-search', runId, text],
    queryFn: ({ pageParam: after }) => api.searchLog(runId, { text, after }),
    initialPageParam: 0,
    getNextPageParam: ({ next }) => next,
    refetchOnWindowFocus: false,
  });
  const { hasNextPage, isFetching, isError, fetchNextPage } = query;
  const matches = query.data?.pages.flatMap((page) => page.matches) ?? [];
  // Each request searches only so far, so it goes on by itself until there is something to read.
  const goesOn = hasNextPage && !isError && (matches.length < ENOUGH || query.data?.pages.at(-1)?.matches.length === 0);
  const searched = query.data?.pages.length;
  useEffect(() => {
    if (searched && goesOn && !isFetching) void fetchNextPage();
  }, [searched, goesOn, isFetching, fetchNextPage]);

  return (
    <Loaded query={query}>
      {() => {
        if (matches.length === 0) return goesOn ? <Loading label="Searching…" /> : <Empty title="No line matches" />;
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
            {hasNextPage && (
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
