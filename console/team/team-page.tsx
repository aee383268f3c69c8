import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Account } from '../../src/contract/api/accounts.ts';
import type { Usage } from '../../src/contract/api/quotas.ts';
import { api, LIVE_MS } from '../api.ts';
import { ACCOUNT, useAccount } from '../shell/account.ts';
import { number, sentence } from '../ui/format.ts';
import { Badge, Card, PageTitle, When } from '../ui/layout.tsx';
import { Command, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { AuditLog } from './audit-log.tsx';

const LIMITS: [keyof Usage, string][] = [
  ['gpus', 'GPUs'],
  ['jobs', 'Jobs'],
  ['daily_gpu_hours', 'GPU-hours today'],
];

const used = (amount: number) => number(Math.round(amount * 100) / 100);

const COLUMNS: Column<Account>[] = [
  { title: 'User', cell: ({ name }) => <span className="name">{name}</span> },
  { title: 'Role', cell: ({ role, disabled }) => (disabled ? <Badge>Disabled</Badge> : sentence(role)) },
  ...LIMITS.map(([limit, title]) => ({
    title,
    kind: 'number',
    cell: ({ usage, quota }: Account) =>
      `${used(usage[limit])}${quota[limit] === null ? '' : ` of ${number(quota[limit])}`}`,
  })),
  { title: 'Added', kind: 'number wide', cell: ({ created_at }) => <When time={created_at} /> },
];

export function TeamPage(): ReactNode {
  const { role, usage, quota } = useAccount();
  useQuery({ ...ACCOUNT, staleTime: 0, refetchInterval: 2 * LIVE_MS });
  return (
    <>
      <PageTitle title="Team" />
      <div className="columns three even">
        {LIMITS.map(([limit, title]) => (
          <Card key={limit} title={`Your ${title.replace('Jobs', 'jobs')}`}>
            <p className="figure">
              <b>{used(usage[limit])}</b>
              <span className="muted">{quota[limit] === null ? 'with no limit' : `of ${number(quota[limit])}`}</span>
            </p>
            {quota[limit] !== null && <meter max={quota[limit]} value={usage[limit]} aria-label={title} />}
          </Card>
        ))}
      </div>
      {role === 'admin' && (
        <>
          <Users />
          <AuditLog />
        </>
      )}
    </>
  );
}

function Users(): ReactNode {
  const query = useQuery({ queryKey: ['users'], queryFn: api.users, refetchInterval: 2 * LIVE_MS });
  return (
    <>
      <div className="spread section">
        <h2>Users</h2>
        <Command>{'tp admin user-add <name>'}</Command>
      </div>
      <Loaded query={query}>
        {(users) => <Table label="Users" rows={users} columns={COLUMNS} keyOf={({ name }) => name} />}
      </Loaded>
    </>
  );
}
