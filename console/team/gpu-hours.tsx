import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { UsageReport } from '../../src/contract/api/queue.ts';
import { api } from '../api.ts';
import { useAddress } from '../ui/address.ts';
import { optionsOf, SelectField } from '../ui/fields.tsx';
import { count, number, sentence } from '../ui/format.ts';
import { Facts } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, CsvButton, Table } from '../ui/table.tsx';

const DAY_MS = 86_400_000;
const PERIODS = ['30', '1', '7', '90', '365'];
const UNNAMED = { user: 'Unknown', group: 'In no group', profile: 'Unknown' };
const BREAKDOWNS = ['user', 'group', 'profile'] as const;

type Row = UsageReport['by_user'][number];

export function GpuHours(): ReactNode {
  const days = Math.min(useAddress().whole('days') || 30, 36_500);
  const query = useQuery({
    queryKey: ['usage', days],
    queryFn: () => api.usage({ since: new Date(Date.now() - days * DAY_MS).toISOString() }),
    placeholderData: keepPreviousData,
  });
  const rows = BREAKDOWNS.flatMap((by) => query.data?.[`by_${by}`].map((row) => ({ by, ...row })) ?? []);
  return (
    <>
      <div className="toolbar spread">
        <SelectField
          name="days"
          label="Period"
          options={optionsOf(PERIODS, (one) => `The last ${count(Number(one), 'day')}`)}
        />
        <CsvButton file="gpu-hours.csv" rows={rows} />
      </div>
      <Loaded query={query}>
        {(report) =>
          report.runs === 0 ? (
            <Empty title="No run held a GPU in this period" />
          ) : (
            <>
              <Facts inline of={{ 'GPU-hours': number(report.gpu_hours), Runs: number(report.runs) }} />
              <div className="columns three">
                {BREAKDOWNS.map((by) => (
                  <Breakdown key={by} by={by} rows={report[`by_${by}`]} />
                ))}
              </div>
              <p className="muted small">
                Live and deleted runs count. A run counts in each of its submitter's groups, so the groups may add up to
                more than the total.
              </p>
            </>
          )
        }
      </Loaded>
    </>
  );
}

function Breakdown({ by, rows }: { by: keyof typeof UNNAMED; rows: Row[] }): ReactNode {
  const columns: Column<Row>[] = [
    { title: sentence(by), cell: ({ name }) => name ?? <span className="muted">{UNNAMED[by]}</span> },
    { title: 'GPU-hours', kind: 'number', cell: ({ gpu_hours }) => number(gpu_hours) },
    { title: 'Runs', kind: 'number', cell: ({ runs }) => number(runs) },
  ];
  return <Table label={`By ${by}`} rows={rows} columns={columns} keyOf={({ name }) => name ?? ''} />;
}
