import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Account } from '../../src/contract/api/accounts.ts';
import { api, LIVE_MS } from '../api.ts';
import { ACCOUNT, useAccount } from '../shell/account.ts';
import { number, sentence } from '../ui/format.ts';
import { Badge, Card, When } from '../ui/layout.tsx';
import { Command, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { AuditLog } from './audit-log.tsx';
import { Groups } from './groups.tsx';
import { LIMITS, USE_COLUMNS, used } from './limits.ts';

const COLUMNS: Column<Account>[] = [
  { title: 'User', cell: ({ name }) => <span className="name">{name}</span> },
  { title: 'Role', cell: ({ role, disabled }) => (disabled ? <Badge>Disabled</Badge> : sentence(role)) },
  ...USE_COLUMNS,
  { title: 'Added', kind: 'number wide', cell: ({ created_at }) => <When time={created_at} /> },
];

export function People(): ReactNode {
  const { role, usage, quota } = useAccount();
  useQuery({ ...ACCOUNT, staleTime: 0, refetchInterval: 2 * LIVE_MS });
  return (
    <>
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
      {role === 'admin' && <Users />}
      <Groups />
      {role === 'admin' && <AuditLog />}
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
