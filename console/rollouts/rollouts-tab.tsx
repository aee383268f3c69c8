import { keepPreviousData, useInfiniteQuery, useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { Link } from 'react-router';
import type { EpisodeSummary, RunDetail } from '../../src/contract/api/runs.ts';
import { isScoredHere } from '../../src/contract/run-environment.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { api, LIVE_MS } from '../api.ts';
import { endedEpisodes } from '../runs/ended-episodes.ts';
import { useAddress } from '../ui/address.ts';
import { runTab } from '../ui/links.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { useKeys } from '../ui/use-keys.ts';
import { FaultSummary } from './fault-summary.tsx';
import { Filters, useEpisodeFilter } from './filters.tsx';
import { Reader } from './reader.tsx';
import { Outcome } from './verdict.tsx';

const PAGE = 50;

export function RolloutsTab({ run }: { run: RunDetail }): ReactNode {
  if (endedEpisodes(run) === 0) return <NoRollouts run={run} />;
  return (
    <>
      <Filters run={run} />
      <FaultSummary run={run} />
      <Browser run={run} />
    </>
  );
}

function Browser({ run }: { run: RunDetail }): ReactNode {
  const { run_id: id, state } = run;
  const address = useAddress();
  const filter = useEpisodeFilter();
  const query = useInfiniteQuery({
    queryKey: ['episodes', id, filter, isFinal(state)],
    queryFn: ({ pageParam }) => api.episodeSummaries(id, { ...filter, ...pageParam, limit: PAGE }),
    initialPageParam: {},
    getNextPageParam: (page) =>
      page.length < PAGE ? null : { [filter.newest_first ? 'before' : 'after']: page.at(-1)?.seq },
    placeholderData: (previous) => previous,
    // Reading every page again would be slow, and would move a long list under its reader.
    refetchInterval: ({ state: { data } }) => !isFinal(state) && data?.pages.length === 1 && LIVE_MS,
  });
  const episodes = query.data?.pages.flat() ?? [];
  // The first is opened, and stays open when newer ones come in above it.
  const [opened, setOpened] = useState<{ filter: string; seq: number }>();
  const isOpened = opened?.filter === JSON.stringify(filter);
  if (!isOpened && !query.isPlaceholderData && episodes[0])
    setOpened({ filter: JSON.stringify(filter), seq: episodes[0].seq });
  const selected = address.whole('episode') ?? (isOpened ? opened.seq : episodes[0]?.seq);
  const position = episodes.findIndex(({ seq }) => seq === selected);
  const listed = episodes[position];

  const select = (episode?: EpisodeSummary) => episode && address.change({ episode: episode.seq });
  const next = async () => {
    const needsMore = position === episodes.length - 1 && query.hasNextPage;
    select((needsMore ? (await query.fetchNextPage()).data?.pages.flat() : episodes)?.[position + 1]);
  };
  useKeys({ j: next, k: () => select(episodes[position - 1]) });

  return (
    <Loaded query={query}>
      {() =>
        selected === undefined ? (
          <Empty title="No rollout matches">
            <Link to={runTab(id, 'rollouts')}>Clear the filters</Link>
          </Empty>
        ) : (
          <div className="browser">
            <div className="stack tight">
              <nav className="list" aria-label="Rollouts">
                {episodes.map((episode) => (
                  <Item
                    key={episode.seq}
                    episode={episode}
                    isSelected={episode.seq === selected}
                    onSelect={() => select(episode)}
                  />
                ))}
                {query.hasNextPage && (
                  <button type="button" className="more" onClick={() => query.fetchNextPage()}>
                    Show more
                  </button>
                )}
              </nav>
              <p className="muted small wide">
                <kbd>j</kbd> next <kbd>k</kbd> previous <kbd>g</kbd> side by side
              </p>
            </div>
            <Opened run={run} seq={selected} listed={listed} />
          </div>
        )
      }
    </Loaded>
  );
}

function Item({
  episode,
  isSelected,
  onSelect,
}: {
  episode: EpisodeSummary;
  isSelected: boolean;
  onSelect(): void;
}): ReactNode {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    const [item, list] = [button.current, button.current?.parentElement];
    if (!isSelected || !item || !list) return;
    // Not scrollIntoView, which would move the page too.
    const lowest = item.offsetTop + item.offsetHeight - list.clientHeight;
    list.scrollTop = Math.max(lowest, Math.min(list.scrollTop, item.offsetTop));
  }, [isSelected]);
  const { seq, environment, train_step, prompt_preview, task_id, validation, fault } = episode;
  return (
    <button ref={button} type="button" aria-current={isSelected} onClick={onSelect}>
      <span className="clip">
        {prompt_preview || task_id}
        {fault && prompt_preview && <small className="clip mono">{task_id}</small>}
        <small className="clip">
          Episode {seq}
          {train_step !== undefined && ` · step ${train_step}`}
          {validation && ' · validation'}
          {environment && ` · ${environment}`}
        </small>
      </span>
      <Outcome episode={episode} />
    </button>
  );
}

/** A link may name an episode that the pages read so far do not list. */
function Opened({ run, seq, listed }: { run: RunDetail; seq: number; listed?: EpisodeSummary }): ReactNode {
  const runId = run.run_id;
  const query = useQuery({
    // An episode that is scored again keeps its number.
    queryKey: ['episode', runId, seq, listed?.reward],
    queryFn: () => api.episodes(runId, { after: seq - 1, before: seq + 1 }),
    placeholderData: keepPreviousData,
    // One may have megabytes, and a reader steps through many.
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {([episode]) =>
        episode ? <Reader run={run} episode={episode} /> : <Empty title={`There is no episode ${seq}`} />
      }
    </Loaded>
  );
}

export function NoRollouts({
  run: { environment, experiment, state },
  title = 'No rollouts',
}: {
  run: RunDetail;
  title?: string;
}): ReactNode {
  if (!environment)
    return (
      <Empty title={title} command={`tp submit ${experiment} --environment <name>`}>
        This run has no environment. Give it one, and each episode is kept:
      </Empty>
    );
  const why = isFinal(state) ? 'The job played no episode.' : 'They appear here as the job plays episodes.';
  return (
    <Empty title={title}>
      {isScoredHere(environment) ? why : "A remote environment's episodes do not pass through this server."}
    </Empty>
  );
}
