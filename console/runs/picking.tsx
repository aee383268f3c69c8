// Ticking runs in a table, to compare them or overlay their curves.
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import type { Run } from '../../src/contract/api/runs.ts';
import { useAddress } from '../ui/address.ts';
import { pathWith } from '../ui/links.tsx';
import type { Column } from '../ui/table.tsx';
import { idsIn, useRuns } from './several-runs.tsx';

export function usePicking(): { picked: string[]; column: Column<{ run_id: string }> } {
  const address = useAddress();
  const picked = idsIn(address.text('picked'));
  const toggle = (id: string) => (picked.includes(id) ? picked.filter((other) => other !== id) : [...picked, id]);
  const cell = ({ run_id: id }: { run_id: string }) => (
    <input
      type="checkbox"
      aria-label={`Select ${id}`}
      checked={picked.includes(id)}
      onChange={() => address.change({ picked: toggle(id).join() })}
    />
  );
  return { picked, column: { title: 'Select', kind: 'pick', cell } };
}

/** Ticks outlast a change of page or filter, so this counts those that are out of sight too. */
export function Ticks({ picked, listed }: { picked: string[]; listed: { run_id: string }[] }): ReactNode {
  const address = useAddress();
  if (picked.length === 0) return null;
  const elsewhere = picked.filter((id) => !listed.some(({ run_id }) => run_id === id)).length;
  return (
    <span className="row ticks">
      <span role="status" aria-label="Ticked runs" className="muted">
        {picked.length} ticked{elsewhere > 0 && `, ${elsewhere} not listed here`}
      </span>
      <button type="button" className="quiet" onClick={() => address.change({ picked: undefined })}>
        Clear
      </button>
    </span>
  );
}

/** It goes by all ticks, in sight or not. */
export function CompareButton({ picked }: { picked: string[] }): ReactNode {
  const navigate = useNavigate();
  const { runs } = useRuns(picked.length === 2 ? picked : []);
  const evaluations = runs.filter(({ operation }) => operation === 'eval').sort(earlierFirst);
  const [a, b] = evaluations.map(({ run_id }) => run_id);
  return (
    <button
      type="button"
      className="primary"
      disabled={evaluations.length !== 2}
      title="Tick two evaluations, and nothing else, to compare them"
      onClick={() => navigate(pathWith('/evaluations/compare', { a, b }))}
    >
      Compare
    </button>
  );
}

/** `evaluations` are those that the runs were reached from. */
export function OverlayButton({ runs, evaluations }: { runs: string[]; evaluations?: string[] }): ReactNode {
  const navigate = useNavigate();
  return (
    <button
      type="button"
      disabled={runs.length === 0}
      title="Tick runs to overlay their training curves"
      onClick={() =>
        navigate(pathWith('/evaluations/curves', { runs: [...new Set(runs)].join(), evaluations: evaluations?.join() }))
      }
    >
      Overlay curves
    </button>
  );
}

/** So that the difference is the change over training, or else over time. */
function earlierFirst(a: Run, b: Run): number {
  const [first, second] = [a.lineage, b.lineage];
  const haveSteps = first.input_run_id === second.input_run_id && first.step !== undefined && second.step !== undefined;
  return (haveSteps && Number(first.step) - Number(second.step)) || a.created_at.localeCompare(b.created_at);
}
