import type { ReactNode } from 'react';
import type { EvaluationReport } from '../../src/contract/api/evaluations.ts';
import { number, score, span } from '../ui/format.ts';
import { type Column, Table } from '../ui/table.tsx';

interface Row {
  name: string;
  mean: number;
  interval: [number, number];
  tasks: number;
}

/** A complete evaluation's components, and its score for each group of tasks. */
export function Breakdown({ report: { components, by_group, group_by } }: { report: EvaluationReport }): ReactNode {
  const ofComponents = Object.entries(components ?? {}).map(([name, one]) => ({ name, ...one }));
  const ofGroups = Object.entries(by_group ?? {}).map(([name, one]) => ({ name, mean: one.score, ...one }));
  return (
    <>
      <Estimates label="Components" rows={ofComponents} />
      <Estimates label={`By ${group_by}`} rows={ofGroups} />
    </>
  );
}

function Estimates({ label, rows }: { label: string; rows: Row[] }): ReactNode {
  const columns: Column<Row>[] = [
    { title: label, cell: ({ name }) => name },
    { title: 'Mean', kind: 'number', cell: ({ mean }) => score(mean) },
    { title: '95% interval', kind: 'number', cell: ({ interval }) => span(interval) },
    { title: 'Tasks', kind: 'number', cell: ({ tasks }) => number(tasks) },
  ];
  return rows.length > 0 && <Table label={label} rows={rows} columns={columns} keyOf={({ name }) => name} />;
}
