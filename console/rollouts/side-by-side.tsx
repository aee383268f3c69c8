import type { ReactNode } from 'react';
import type { StoredEpisode } from '../../src/contract/api/runs.ts';
import { Prompt, Steps } from './conversation.tsx';
import { Outcome, Verdict } from './verdict.tsx';

export interface Side {
  title: string;
  episode: StoredEpisode;
  note?: string;
}

/** Rollouts of one task, below the prompt that they share. */
export function SideBySide({ sides }: { sides: Side[] }): ReactNode {
  return (
    <>
      <Prompt prompt={sides[0]?.episode.prompt} />
      <div className="sides">
        {sides.map(({ title, episode, note }) => (
          <article key={title} className="stack tight" aria-label={title}>
            <header className="spread">
              <h3>{title}</h3>
              <span className="row small muted">
                {note}
                <Outcome episode={episode} />
              </span>
            </header>
            <Steps episode={episode} />
            <Verdict episode={episode} />
          </article>
        ))}
      </div>
    </>
  );
}
