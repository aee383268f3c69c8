import type { ReactNode } from 'react';
import type { Score } from '../../src/contract/api/judge.ts';
import type { EpisodeSummary, StoredEpisode } from '../../src/contract/api/runs.ts';
import { isCutOff } from '../../src/contract/generation.ts';
import { componentsText, number, score } from '../ui/format.ts';
import { Badge, Code, Folded } from '../ui/layout.tsx';
import { Diff, linesOfDiff } from './diff.tsx';

type Criteria = Score['details']['criteria'];

export function Outcome({ episode }: { episode: StoredEpisode | EpisodeSummary }): ReactNode {
  const isCut = 'steps' in episode ? isCutOff(episode) : episode.cut_off;
  return (
    <span className="outcome">
      <Ending episode={episode} />
      {isCut && <Badge tone="warn">cut off</Badge>}
    </span>
  );
}

/** Red is kept for faults, so that a wrong answer never looks like one. */
function Ending({ episode }: { episode: StoredEpisode | EpisodeSummary }): ReactNode {
  const { status, reward, fault, undecided, unreadable } = episode;
  const unread = (undecided && ', undecided') || (unreadable && ', unreadable') || '';
  if (status === 'faulted') return <Badge tone="bad">{`${fault?.source} fault${unread}`}</Badge>;
  if (reward === null) return <Badge tone="warn">abandoned</Badge>;
  return (
    <Badge tone={reward > 0 ? 'good' : 'plain'}>
      <span className="unseen">reward </span>
      {score(reward, 2) + unread}
    </Badge>
  );
}

export function Verdict({
  episode: { fault, components = {}, details, state, workspace },
}: {
  episode: StoredEpisode;
}): ReactNode {
  const criteria = criteriaIn(details);
  return (
    <>
      {workspace && (
        <div className="turn verdict">
          <small>Changes to the workspace</small>
          {workspace.diff ? <Diff lines={linesOfDiff(workspace.diff)} /> : <p>None in its working folder.</p>}
          {workspace.undone && <p>Undone before grading: {workspace.undone.join(', ')}</p>}
        </div>
      )}
      {fault && (
        <div className="turn fault">
          <small>Fault in the {fault.source}, so there is no reward</small>
          <p>{fault.message}</p>
          {fault.detail && <pre className="result">{fault.detail}</pre>}
        </div>
      )}
      {isGiven(components) && (
        <div className="turn verdict">
          <small>The reward's components</small>
          <p>{componentsText(components, Number.POSITIVE_INFINITY)}</p>
        </div>
      )}
      {criteria ? (
        <Marks criteria={criteria} />
      ) : (
        isGiven(details) && (
          <div className="turn verdict">
            <small>The verifier's details</small>
            <Code value={details} />
          </div>
        )
      )}
      {criteria && <Folded title="The whole verdict" value={details} />}
      {isGiven(state) && <Folded title="The tools' state at the end" value={state} />}
    </>
  );
}

function Marks({ criteria }: { criteria: Criteria }): ReactNode {
  return (
    <div className="turn verdict">
      <small>The judge's reasons</small>
      {criteria.map(({ name, score: mark, min, max, weight, reason }) => (
        <div key={name} className="criterion">
          <div className="spread">
            <b>{name}</b>
            <span className="row small">
              <span className="muted">weight {number(weight)}</span>
              <meter min={min} max={max} value={mark} aria-label={name} />
              {number(mark)} of {number(max)}
            </span>
          </div>
          <p>{reason}</p>
        </div>
      ))}
    </div>
  );
}

/** A plugin's details can be anything, so only what has exactly a rubric's shape is drawn as one. */
function criteriaIn(details: unknown): Criteria | undefined {
  const { criteria } = Object(details);
  const isMark = ({ name, reason, score: mark, min, max, weight }: Record<string, unknown>) =>
    [name, reason].every((text) => typeof text === 'string') && [mark, min, max, weight].every(Number.isFinite);
  return Array.isArray(criteria) && criteria.length > 0 && criteria.map(Object).every(isMark) ? criteria : undefined;
}

function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null && (typeof value !== 'object' || Object.keys(value).length > 0);
}
