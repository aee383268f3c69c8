import type { Leaderboard } from '../../src/contract/api/evaluations.ts';
import { RunName } from '../runs/labels.tsx';
import type { Column } from '../ui/table.tsx';

export const EVALUATION_COLUMN: Column<Leaderboard['entries'][number]> = {
  title: 'Evaluation',
  cell: (entry) => (
    <RunName run={entry}>
      <span>
        {entry.user}
        {entry.step !== null && `, step ${entry.step}`}
      </span>
    </RunName>
  ),
};
