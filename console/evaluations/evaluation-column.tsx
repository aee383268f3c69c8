import { Link } from 'react-router';
import type { Leaderboard } from '../../src/contract/api/evaluations.ts';
import { runPage } from '../../src/contract/console-path.ts';
import type { Column } from '../ui/table.tsx';

export const EVALUATION_COLUMN: Column<Leaderboard['entries'][number]> = {
  title: 'Evaluation',
  cell: ({ run_id, experiment, user }) => (
    <>
      <Link className="name" to={runPage(run_id)}>
        {experiment}
      </Link>
      <small>
        {user} <span className="mono wide">{run_id}</span>
      </small>
    </>
  ),
};
