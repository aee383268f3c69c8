import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { StoredEpisode } from '../../src/contract/api/runs.ts';
import { stringifyJson } from '../../src/contract/json.ts';
import { useAddress } from '../ui/address.ts';
import { count, duration, score, signed } from '../ui/format.ts';
import { Facts } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { useKeys } from '../ui/use-keys.ts';
import { Prompt, Steps } from './conversation.tsx';
import { LeftOut, readSides } from './read-sides.tsx';
import { SideBySide } from './side-by-side.tsx';
import { Outcome, Verdict } from './verdict.tsx';

const MOST_SIDES = 64;

export function Reader({ runId, episode }: { runId: string; episode: StoredEpisode }): ReactNode {
  const address = useAddress();
  const isGrouped = address.text('view') === 'group';
  const toggle = () => address.change({ view: isGrouped ? undefined : 'group' });
  useKeys({ g: toggle });
  const { seq, task_id, train_step, group, attempt, validation, started_at, ended_at } = episode;
  return (
    <section className="card stack tight" aria-label="Rollout">
      <header className="spread">
        <div className="row">
          <h2>Episode {seq}</h2>
          <Outcome episode={episode} />
        </div>
        <button type="button" aria-pressed={isGrouped} aria-keyshortcuts="g" onClick={toggle}>
          {group === undefined ? "This task's rollouts" : 'Its group'}, side by side
        </button>
      </header>
      <Facts
        inline
        of={{
          Task: <span className="mono">{task_id}</span>,
          Step: train_step,
          Group: group,
          Attempt: attempt,
          'Played for': validation && 'validation',
          Took: duration(started_at, ended_at).replace(/^0s$/, 'under 1s'),
        }}
      />
      {isGrouped ? (
        <Group runId={runId} episode={episode} />
      ) : (
        <>
          <Prompt prompt={episode.opening ?? episode.prompt} />
          <Steps episode={episode} />
          <Verdict episode={episode} />
        </>
      )}
    </section>
  );
}

function Group({ runId, episode: { group, task_index } }: { runId: string; episode: StoredEpisode }): ReactNode {
  const filter = group === undefined ? { task_index } : { group };
  const query = useQuery({
    queryKey: ['group', runId, filter],
    queryFn: () => readSides(runId, { ...filter, limit: MOST_SIDES }),
  });
  return (
    <Loaded query={query}>
      {({ summaries, episodes }) => {
        const rewards = summaries.flatMap(({ reward }) => reward ?? []);
        const mean = rewards.length > 0 ? rewards.reduce((sum, reward) => sum + reward) / rewards.length : null;
        const rank = ({ reward }: StoredEpisode) => reward ?? -Number.MAX_VALUE;
        const sides = alikeTogether(episodes.toSorted((a, b) => rank(b) - rank(a))).map(([one, ...others]) => ({
          title: `Episode ${one.seq}${others.length > 0 ? ` and ${others.length} alike` : ''}`,
          episode: one,
          note: one.reward === null || mean === null ? undefined : `advantage ${signed(one.reward - mean, 2)}`,
        }));
        return (
          <>
            <p className="muted small">
              {summaries.length === MOST_SIDES && 'The first '}
              {count(summaries.length, 'rollout')}, the best first. An advantage is a reward less their mean,{' '}
              {score(mean, 2)}.
            </p>
            <LeftOut rollouts={summaries.length - episodes.length} />
            <SideBySide sides={sides} />
          </>
        );
      }}
    </Loaded>
  );
}

/** A policy often repeats itself, and it is the differences that are worth reading. */
function alikeTogether(episodes: StoredEpisode[]): [StoredEpisode, ...StoredEpisode[]][] {
  const kinds = new Map<string, [StoredEpisode, ...StoredEpisode[]]>();
  for (const episode of episodes) {
    const { steps, text, reward, fault, details, truncated, seq } = episode;
    const key = stringifyJson([steps, text, reward, fault, details, truncated && seq]);
    kinds.set(key, [...(kinds.get(key) ?? []), episode]);
  }
  return [...kinds.values()];
}
