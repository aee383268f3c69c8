// Ticking runs in a table, to compare them or overlay their curves.
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { useAddress } from '../ui/address.ts';
import { pathWith } from '../ui/links.tsx';
import type { Column } from '../ui/table.tsx';

export function usePicking(): { picked: string[]; column: Column<{ run_id: string }> } {
  const address = useAddress();
  const picked = address.text('picked')?.split(',') ?? [];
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

/** `evaluations` are those ticked, the oldest first, so that the difference is the change over time. */
export function CompareButton({ evaluations }: { evaluations: string[] }): ReactNode {
  const navigate = useNavigate();
  const [a, b] = evaluations;
  return (
    <button
      type="button"
      className="primary"
      disabled={evaluations.length !== 2}
      title="Tick two evaluations to compare them"
      onClick={() => navigate(pathWith('/evaluations/compare', { a, b }))}
    >
      Compare
    </button>
  );
}

export function OverlayButton({ runs }: { runs: string[] }): ReactNode {
  const navigate = useNavigate();
  return (
    <button
      type="button"
      disabled={runs.length === 0}
      title="Tick runs to overlay their training curves"
      onClick={() => navigate(pathWith('/evaluations/curves', { runs: runs.join() }))}
    >
      Overlay curves
    </button>
  );
}
