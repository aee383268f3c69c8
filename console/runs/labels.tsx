import type { ReactNode } from 'react';
import type { Run } from '../../src/contract/api/runs.ts';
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

export function operationOf({ operation, rescores }: Run): string {
  return rescores ? 'Rescoring' : OPERATION_NAMES[operation];
}
