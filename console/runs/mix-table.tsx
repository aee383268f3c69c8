import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { shareText } from '../../src/contract/mix.ts';
import { componentsText, NOTHING, number, score } from '../ui/format.ts';
import { EnvironmentLink, runTab } from '../ui/links.tsx';
import { type Column, Table } from '../ui/table.tsx';

type Row = RunDetail['environments'][number];

/** The status of each environment of a mix. */
export function MixTable({ run: { run_id, environments } }: { run: RunDetail }): ReactNode {
  const rollouts = ({ ref, episodes }: Row, outcome: 'scored' | 'faulted') =>
    episodes[outcome] > 0 ? (
      <Link to={runTab(run_id, 'rollouts', { environment: ref, outcome })}>{number(episodes[outcome])}</Link>
    ) : (
      0
    );
  const columns: Column<Row>[] = [
    {
      title: 'Environment',
      cell: ({ ref, episodes }) => (
        <>
          <EnvironmentLink of={ref} />
          <small>{componentsText(episodes.components)}</small>
        </>
      ),
    },
    { title: 'Weight', kind: 'number wide', cell: ({ weight }) => `${weight} (${shareText(weight, environments)})` },
    { title: 'Scored', kind: 'number', cell: (row) => rollouts(row, 'scored') },
    { title: 'Faulted', kind: 'number', cell: (row) => rollouts(row, 'faulted') },
    { title: 'Mean reward', kind: 'number', cell: ({ episodes }) => score(episodes.mean_reward, 2) },
    {
      title: 'Groups with equal rewards',
      kind: 'number wide',
      cell: ({ groups }) => (groups ? `${number(groups.without_variance)} of ${number(groups.count)}` : NOTHING),
    },
  ];
  return <Table label="Environments" rows={environments} columns={columns} keyOf={({ ref }) => ref} />;
}
