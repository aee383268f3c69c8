import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Run } from '../../src/contract/api/runs.ts';
import { runPage } from '../../src/contract/console-path.ts';
import type { RunState } from '../../src/contract/run-state.ts';
import { sentence } from '../ui/format.ts';
import { Badge, type Tone } from '../ui/layout.tsx';

const TONES: Record<RunState, Tone> = {
  queued: 'warn',
  starting: 'live',
  running: 'live',
  stopping: 'warn',
  succeeded: 'good',
  failed: 'bad',
  stopped: 'plain',
};

export const OPERATION_NAMES: Record<Run['operation'], string> = {
  train: 'Training',
  eval: 'Evaluation',
  export: 'Export',
};

export function StateBadge({ state }: { state: RunState }): ReactNode {
  return <Badge tone={TONES[state]}>{sentence(state)}</Badge>;
}

/** An experiment's name leads to its run. Many runs have one name, so the id is shown on a phone too. */
export function RunName({
  run,
  children,
}: {
  run: Pick<Run, 'run_id' | 'experiment'>;
  children: ReactNode;
}): ReactNode {
  return (
    <>
      <Link className="name" to={runPage(run.run_id)}>
        {run.experiment}
      </Link>
      <small className="about">
        {children} <span className="mono">{run.run_id}</span>
      </small>
    </>
  );
}

export function SweepLink({ id, children = id }: { id: string; children?: ReactNode }): ReactNode {
  return (
    <Link to={`/sweeps/${encodeURIComponent(id)}`} title={id}>
      {children}
    </Link>
  );
}

export function operationOf({ operation, rescores }: Run): string {
  return rescores ? 'Rescoring' : OPERATION_NAMES[operation];
}
