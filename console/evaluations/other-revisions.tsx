import type { ReactNode } from 'react';
import type { Leaderboard } from '../../src/contract/api/evaluations.ts';
import { score } from '../ui/format.ts';
import { RunLink } from '../ui/links.tsx';
import { Command } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { EVALUATION_COLUMN } from './evaluation-column.tsx';
import { completionOf } from './measures.tsx';

type Entry = Leaderboard['entries'][number];

const COLUMNS: Column<Entry>[] = [
  EVALUATION_COLUMN,
  { title: 'Revision', kind: 'number', cell: ({ report }) => report.verifier_revision },
  {
    title: 'Score',
    kind: 'number',
    cell: ({ report }) => (report.score === null ? 'Incomplete' : score(report.score)),
  },
  { title: 'Next step', cell: nextStep },
];

/** The runs that the ranking leaves out, and the ranked ones that a newer revision of the verifier should score again. */
export function OtherRevisions({ leaderboard }: { leaderboard: Leaderboard }): ReactNode {
  const { entries, unranked, verifier_revision: ranked } = leaderboard;
  const rows = [...unranked, ...entries.filter(({ rescore_with }) => rescore_with)];
  if (rows.length === 0) return null;
  return (
    <>
      <h2>The verifier has changed</h2>
      <p className="muted">
        Scores from different revisions of a verifier do not compare, so only those from revision {ranked} are ranked
        above. Rescoring a run gives it a score by the current revision.
      </p>
      <Table label="Other revisions" rows={rows} columns={COLUMNS} keyOf={({ run_id }) => run_id} />
    </>
  );
}

function nextStep({ rescored_by, rescore_with, report }: Entry): ReactNode {
  if (rescored_by)
    return (
      <>
        None: it was rescored as <RunLink id={rescored_by} />
      </>
    );
  if (rescore_with) return <Command>{rescore_with}</Command>;
  return completionOf(report) ?? 'Evaluate anew: it can be neither rescored nor completed';
}
