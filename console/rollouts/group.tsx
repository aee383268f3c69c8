import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { EpisodeQuery, EpisodeSummary, RunDetail, StoredEpisode } from '../../src/contract/api/runs.ts';
import { isCutOff } from '../../src/contract/generation.ts';
import { stringifyJson } from '../../src/contract/json.ts';
import { api } from '../api.ts';
import { endedEpisodes } from '../runs/ended-episodes.ts';
import { count, score, signed } from '../ui/format.ts';
import { Loaded } from '../ui/states.tsx';
import { LeftOut, readSides } from './read-sides.tsx';
import { SideBySide } from './side-by-side.tsx';

const MOST_SIDES = 64;
const SUMMARIES_AT_ONCE = 5000;

type Filter = Partial<EpisodeQuery>;

/** The episode's group side by side, or if it has none, its task's rollouts. */
export function Group({ run, episode }: { run: RunDetail; episode: StoredEpisode }): ReactNode {
  const { group, task_index, environment, validation = false } = episode;
  const filter: Filter = {
    ...(group === undefined ? { task_index } : { group }),
    // Each environment of a mix numbers its own tasks and groups.
    environment: run.environments.length > 1 ? environment : undefined,
    validation,
  };
  return <Sides key={JSON.stringify(filter)} run={run} filter={filter} />;
}

function Sides({ run, filter }: { run: RunDetail; filter: Filter }): ReactNode {
  const { run_id: id } = run;
  const totals = useQuery({
    queryKey: ['group totals', id, filter, endedEpisodes(run)],
    queryFn: () => readTotals(id, filter),
    placeholderData: keepPreviousData,
  });
  // Whole rollouts may be large, so they are read again only when this group has changed.
  const query = useQuery({
    queryKey: ['group', id, filter, totals.data],
    queryFn: async () => {
      const { rollouts = 1, scored = 0, mean = null } = totals.data ?? {};
      const { episodes } = await readSides(id, { ...filter, limit: Math.max(1, Math.min(rollouts, MOST_SIDES)) });
      return { rollouts, scored, mean, episodes };
    },
    enabled: totals.data !== undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <Loaded query={totals.error ? { ...totals, data: query.data } : query}>
      {({ rollouts, scored, mean, episodes }) => {
        const rank = ({ reward }: StoredEpisode) => reward ?? -Number.MAX_VALUE;
        const sides = alikeTogether(episodes.toSorted((a, b) => rank(b) - rank(a))).map(([one, ...others]) => ({
          title: `Episode ${one.seq}${others.length > 0 ? ` and ${others.length} alike` : ''}`,
          episode: one,
          note: one.reward === null || mean === null ? undefined : `advantage ${signed(one.reward - mean, 2)}`,
        }));
        const whose =
          scored === rollouts && rollouts <= MOST_SIDES
            ? 'their mean'
            : `the mean of all ${count(scored, 'scored one')}`;
        return (
          <>
            <p className="muted small">
              {rollouts > MOST_SIDES && `The first ${MOST_SIDES} of `}
              {count(rollouts, filter.validation ? 'validation rollout' : 'rollout')}, the best first.{' '}
              {mean === null ? 'None has a reward.' : `An advantage is a reward less ${whose}, ${score(mean, 2)}.`}
            </p>
            <LeftOut rollouts={Math.min(rollouts, MOST_SIDES) - episodes.length} />
            <SideBySide sides={sides} />
          </>
        );
      }}
    </Loaded>
  );
}

async function readTotals(runId: string, filter: Filter) {
  let [rollouts, scored, sum] = [0, 0, 0];
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: EpisodeSummary[] = await api.episodeSummaries(runId, { ...filter, after, limit: SUMMARIES_AT_ONCE });
    for (const { reward } of page) {
      rollouts += 1;
      if (reward !== null) scored += 1;
      sum += Number(reward);
    }
    after = page[SUMMARIES_AT_ONCE - 1]?.seq;
  }
  return { rollouts, scored, mean: scored > 0 ? sum / scored : null };
}

/** A policy often repeats itself, and it is the differences that are worth reading. */
function alikeTogether(episodes: StoredEpisode[]): [StoredEpisode, ...StoredEpisode[]][] {
  const kinds = new Map<string, [StoredEpisode, ...StoredEpisode[]]>();
  for (const episode of episodes) {
    const { steps, text, reasoning, reward, fault, details, workspace, truncated, seq } = episode;
    const key = stringifyJson([
      steps,
      text,
      reasoning,
      reward,
      fault,
      details,
      workspace,
      isCutOff(episode),
      truncated && seq,
    ]);
    kinds.set(key, [...(kinds.get(key) ?? []), episode]);
  }
  return [...kinds.values()];
}
