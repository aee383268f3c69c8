import { Fragment, type ReactNode } from 'react';
import type { RunDetail, StoredEpisode } from '../../src/contract/api/runs.ts';
import { useAddress } from '../ui/address.ts';
import { duration } from '../ui/format.ts';
import { Facts } from '../ui/layout.tsx';
import { useKeys } from '../ui/use-keys.ts';
import { Prompt, Steps } from './conversation.tsx';
import { Group } from './group.tsx';
import { Outcome, Verdict } from './verdict.tsx';

export function Reader({ run, episode }: { run: RunDetail; episode: StoredEpisode }): ReactNode {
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
          Environment: run.environments.length > 1 && episode.environment,
          Step: train_step,
          Group: group,
          Attempt: attempt,
          'Played for': validation && 'validation',
          Took: duration(started_at, ended_at).replace(/^0s$/, 'under 1s'),
        }}
      />
      {isGrouped ? (
        <Group run={run} episode={episode} />
      ) : (
        <Fragment key={seq}>
          <Prompt prompt={episode.opening ?? episode.prompt} />
          <Steps episode={episode} />
          <Verdict episode={episode} />
        </Fragment>
      )}
    </section>
  );
}
