import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Group } from '../../src/contract/api/ownership.ts';
import { api, LIVE_MS } from '../api.ts';
import { useAccount } from '../shell/account.ts';
import { Command, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { USE_COLUMNS } from './limits.ts';

const COLUMNS: Column<Group>[] = [
  { title: 'Group', cell: ({ name }) => <span className="name">{name}</span> },
  { title: 'Members', kind: 'breaks', cell: ({ members }) => members.join(', ') || 'Nobody' },
  ...USE_COLUMNS,
];

export function Groups(): ReactNode {
  const isAdmin = useAccount().role === 'admin';
  const query = useQuery({ queryKey: ['groups'], queryFn: api.groups, refetchInterval: 2 * LIVE_MS });
  return (
    <>
      <div className="spread section">
        <h2>{isAdmin ? 'Groups' : 'Your groups'}</h2>
        {isAdmin && <Command>{'tp admin group-add <name> <users>'}</Command>}
      </div>
      <Loaded query={query}>
        {(groups) =>
          groups.length > 0 ? (
            <Table label="Groups" rows={groups} columns={COLUMNS} keyOf={({ name }) => name} />
          ) : (
            <p className="muted">{isAdmin ? 'There are no groups.' : 'You are in no group.'}</p>
          )
        }
      </Loaded>
    </>
  );
}
