import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { BytesByKind, OwnerStorage, OwnerUse } from '../../src/contract/api/storage.ts';
import { api } from '../api.ts';
import { useAccount } from '../shell/account.ts';
import { useAddress } from '../ui/address.ts';
import { optionsOf, SelectField } from '../ui/fields.tsx';
import { bytes, count, NOTHING, sentence } from '../ui/format.ts';
import { Facts, When } from '../ui/layout.tsx';
import { pathWith, RunLink } from '../ui/links.tsx';
import { Command, Loaded } from '../ui/states.tsx';
import { type Column, OffsetPager, Table, useOffset } from '../ui/table.tsx';

const PAGE = 20;

const totalOf = ({ bytes: total, quota }: OwnerUse) => `${bytes(total)}${quota === null ? '' : ` of ${bytes(quota)}`}`;

const THINGS: Column<OwnerStorage['things'][number]>[] = [
  { title: 'Name', kind: 'breaks', cell: ({ kind, ref }) => (kind === 'run' ? <RunLink id={ref} /> : ref) },
  { title: 'Kind', cell: ({ kind }) => sentence(kind) },
  { title: 'Size', kind: 'number', cell: (thing) => bytes(thing.bytes) },
];

export function Storage(): ReactNode {
  const { name, role, groups } = useAccount();
  const owner = useAddress().text('owner') ?? name;
  return (
    <>
      {role === 'admin' && <Everyone />}
      <div className="toolbar spread section">
        <h2>What {owner} stores</h2>
        {groups.length > 0 && (
          <SelectField name="owner" label="Owner" options={optionsOf([name, ...groups])} resets={['offset']} />
        )}
      </div>
      <OneOwner key={owner} owner={owner} />
    </>
  );
}

function Everyone(): ReactNode {
  const query = useQuery({ queryKey: ['storage'], queryFn: api.storage });
  return (
    <Loaded query={query}>
      {({ owners, by_kind, disks, shared, unmeasured_runs, bytes: total }) => {
        const kinds = (Object.keys(by_kind) as (keyof BytesByKind)[]).filter((kind) => by_kind[kind] > 0);
        const columns: Column<OwnerUse>[] = [
          {
            title: 'Owner',
            cell: ({ owner, kind, disabled }) => (
              <>
                <Link className="name" to={pathWith('/team', { view: 'storage', owner })} preventScrollReset>
                  {owner}
                </Link>
                {(kind === 'group' || disabled) && <small>{disabled ? 'Disabled' : 'Group'}</small>}
              </>
            ),
          },
          ...kinds.map((kind) => ({
            title: sentence(kind),
            kind: 'number wide',
            cell: (use: OwnerUse) => (use.by_kind[kind] ? bytes(use.by_kind[kind]) : NOTHING),
          })),
          { title: 'Total', kind: 'number', cell: totalOf },
        ];
        const free = disks.map((disk) => [
          `Free for ${disk.name}`,
          `${bytes(disk.free_bytes)} of ${bytes(disk.total_bytes)}`,
        ]);
        const caches = shared?.folders.reduce((sum, folder) => sum + folder.bytes, 0) ?? 0;
        return (
          <>
            <Facts
              inline
              of={{
                'Owned by users and groups': bytes(total),
                'Caches and fingerprints': shared ? (
                  <>
                    {bytes(caches)}, measured <When time={shared.measured_at} />
                  </>
                ) : (
                  'Still being measured'
                ),
                ...Object.fromEntries(free),
              }}
            />
            <Unmeasured runs={unmeasured_runs} />
            <Table label="Storage by owner" rows={owners} columns={columns} keyOf={({ owner }) => owner} />
          </>
        );
      }}
    </Loaded>
  );
}

function OneOwner({ owner }: { owner: string }): ReactNode {
  const offset = useOffset();
  const query = useQuery({ queryKey: ['storage', owner], queryFn: () => api.ownerStorage(owner) });
  return (
    <Loaded query={query}>
      {(use) => {
        const kinds = Object.entries(use.by_kind).map(([kind, size]) => [sentence(kind), size > 0 && bytes(size)]);
        return (
          <>
            <Facts inline of={{ Total: totalOf(use), ...Object.fromEntries(kinds) }} />
            <Unmeasured runs={use.unmeasured_runs} />
            {use.things.length > 0 && (
              <Table
                label="The largest things"
                rows={use.things.slice(offset, offset + PAGE)}
                columns={THINGS}
                keyOf={({ kind, ref }) => `${kind} ${ref}`}
              />
            )}
            <OffsetPager total={use.things.length} size={PAGE} />
            <p className="muted small">
              A run counts once it has ended, and only the largest runs are listed. To free space:{' '}
              <Command>{`tp job clean --user ${owner} --older-than 30d --dry-run`}</Command>
            </p>
          </>
        );
      }}
    </Loaded>
  );
}

function Unmeasured({ runs }: { runs: number }): ReactNode {
  return (
    runs > 0 && <p className="notice plain">These totals lack {count(runs, 'ended run')}, still being measured.</p>
  );
}
