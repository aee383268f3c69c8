import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Artifact } from '../../src/contract/api/registry.ts';
import { api } from '../api.ts';
import { useAddress } from '../ui/address.ts';
import { TextField } from '../ui/fields.tsx';
import { count, number } from '../ui/format.ts';
import { Badge, PageTitle, When } from '../ui/layout.tsx';
import { EnvironmentLink } from '../ui/links.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, OffsetPager, Table, useOffset } from '../ui/table.tsx';

const PAGE = 50;

type Listed = Artifact & { versions: number };

const COLUMNS: Column<Listed>[] = [
  {
    title: 'Environment',
    cell: ({ ref, owner, name, warnings }) => (
      <span className="row">
        <EnvironmentLink of={ref}>
          <span className="name">{`${owner}/${name}`}</span>
        </EnvironmentLink>
        {warnings.length > 0 && <Badge tone="warn">{count(warnings.length, 'warning')}</Badge>}
      </span>
    ),
  },
  { title: 'Newest', cell: ({ version }) => version },
  { title: 'Protocol', kind: 'wide', cell: ({ manifest }) => String(manifest?.protocol) },
  { title: 'Versions', kind: 'number wide', cell: ({ versions }) => versions },
  { title: 'Training tasks', kind: 'number wide', cell: ({ splits }) => number(splits?.train) },
  { title: 'Eval tasks', kind: 'number wide', cell: ({ splits }) => number(splits?.eval) },
  { title: 'Published', kind: 'number', cell: ({ created_at }) => <When time={created_at} /> },
];

export function EnvironmentsPage(): ReactNode {
  const wanted = useAddress().text('search')?.toLowerCase() ?? '';
  const offset = useOffset();
  const query = useQuery({ queryKey: ['environments'], queryFn: () => api.artifacts('environment') });
  return (
    <>
      <PageTitle title="Environments" />
      <Loaded query={query}>
        {(versions) => {
          if (versions.length === 0)
            return (
              <Empty
                title="No environments yet"
                command="tp env init environments/sums && tp env push environments/sums"
              >
                An environment is a set of tasks and a verifier. Make one, and publish it:
              </Empty>
            );
          const rows = newestOfEach(versions).filter(({ ref }) => ref.toLowerCase().includes(wanted));
          return (
            <>
              <search className="toolbar">
                <TextField name="search" label="Search" placeholder="Owner or name" resets={['offset']} />
              </search>
              {rows.length > 0 ? (
                <Table
                  label="Environments"
                  rows={rows.slice(offset, offset + PAGE)}
                  columns={COLUMNS}
                  keyOf={({ ref }) => ref}
                />
              ) : (
                <Empty title="No environment matches" />
              )}
              <OffsetPager total={rows.length} size={PAGE} />
            </>
          );
        }}
      </Loaded>
    </>
  );
}

/** The server lists each name's newest version first. */
function newestOfEach(versions: Artifact[]): Listed[] {
  const newest = new Map<string, Listed>();
  for (const version of versions) {
    const key = `${version.owner}/${version.name}`;
    const known = newest.get(key) ?? { ...version, versions: 0 };
    newest.set(key, { ...known, versions: known.versions + 1 });
  }
  return [...newest.values()];
}
