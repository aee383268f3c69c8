import type { ReactNode } from 'react';
import type { Run } from '../../src/contract/api/runs.ts';
import type { ValidationResult } from '../../src/contract/api/sweeps.ts';
import { StateBadge } from '../runs/labels.tsx';
import { NOTHING, number, score } from '../ui/format.ts';
import { RunLink } from '../ui/links.tsx';
import type { Column } from '../ui/table.tsx';

export function columnsFor(runs: Run[]): Column<Run>[] {
  const successorOf = (id: string) => runs.find(({ lineage }) => lineage.resumed_from[0] === id);
  return [
    { title: 'Rank', cell: ({ rank }) => rank ?? NOTHING },
    {
      title: 'Settings',
      cell: (run) => (
        <>
          <span className="row settings">
            {settingsOf(run).map((setting) => (
              <code key={setting}>{setting}</code>
            ))}
          </span>
          <small className="about">
            <RunLink id={run.run_id} />
          </small>
          <span className="narrow">
            <StateBadge state={run.state} />
          </span>
        </>
      ),
    },
    {
      title: 'State',
      kind: 'wide',
      cell: ({ run_id, state, reason }) => (
        <>
          <StateBadge state={state} />
          <small className="reason brief" title={reason ?? undefined}>
            {successorOf(run_id) ? `Resumed as ${successorOf(run_id)?.run_id}` : reason}
          </small>
        </>
      ),
    },
    {
      title: 'Best validation',
      kind: 'number',
      cell: ({ validation }) => (validation ? <Validation result={validation} /> : NOTHING),
    },
  ];
}

export function settingsOf({ sweep }: Run): string[] {
  return Object.entries(sweep?.settings ?? {}).map((pair) => pair.join('='));
}

/** A setting's column is prefixed, since its key may be that of another column. */
export function csvRow({ rank, run_id, state, sweep, validation }: Run) {
  const { metric, value, at_worst, unscored, step, saved } = validation ?? {};
  const settings = Object.entries(sweep?.settings ?? {}).map(([key, setting]) => [`set:${key}`, setting]);
  const best = { metric, value, at_worst, unscored, step, saved: saved?.toString() };
  return { rank, run_id, state, ...best, ...Object.fromEntries(settings) };
}

function Validation({ result }: { result: ValidationResult }): ReactNode {
  const { metric, value, step, saved, unscored, at_worst } = result;
  return (
    <>
      <b>{metric === 'reward' ? score(value) : number(value)}</b>
      <small>
        {metric} at step {step}
      </small>
      {unscored > 0 && (
        <small className="caveat">
          Ranked as {score(at_worst)}, since {number(unscored)} had no reward
        </small>
      )}
      {!saved && <small className="caveat">No checkpoint found</small>}
    </>
  );
}
