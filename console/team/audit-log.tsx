import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { AuditEntry } from '../../src/contract/api/accounts.ts';
import { AUDIT_ACTIONS } from '../../src/contract/audit-actions.ts';
import { api } from '../api.ts';
import { useAddress } from '../ui/address.ts';
import { optionsOf, SelectField, TextField } from '../ui/fields.tsx';
import { Badge, When } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, CursorPager, Table } from '../ui/table.tsx';

const PAGE = 25;

const COLUMNS: Column<AuditEntry>[] = [
  { title: 'When', kind: 'whole', cell: ({ at }) => <When time={at} /> },
  { title: 'Who', cell: ({ actor }) => actor },
  { title: 'Action', cell: ({ action }) => <Badge tone={action === 'refusal' ? 'bad' : 'plain'}>{action}</Badge> },
  { title: 'Subject', kind: 'mono whole', cell: ({ subject }) => subject },
  { title: 'Detail', kind: 'breaks', cell: ({ detail }) => detail },
];

export function AuditLog(): ReactNode {
  const address = useAddress();
  const filter = {
    actor_part: address.text('actor')?.trim(),
    action: AUDIT_ACTIONS.find((one) => one === address.text('action')),
    subject: address.text('subject')?.trim(),
    before: address.number('before'),
  };
  const query = useQuery({
    queryKey: ['audit', filter],
    queryFn: () => api.audit({ ...filter, limit: PAGE + 1 }),
    placeholderData: keepPreviousData,
  });
  return (
    <>
      <h2 className="section">Audit log</h2>
      <search className="toolbar">
        <TextField name="actor" label="By user" placeholder="Part of a name" resets={['before']} />
        <SelectField name="action" label="Action" any="Any" options={optionsOf(AUDIT_ACTIONS)} resets={['before']} />
        <TextField name="subject" label="Subject or detail" placeholder="Part of a name" resets={['before']} />
      </search>
      <Loaded query={query}>
        {(entries) => (
          <>
            {entries.length > 0 ? (
              <Table
                label="Audit log"
                rows={entries.slice(0, PAGE)}
                columns={COLUMNS}
                keyOf={({ ordinal }) => ordinal}
              />
            ) : (
              <Empty title="No entry matches">Pushes, shares, submissions and refusals are recorded here.</Empty>
            )}
            <CursorPager name="before" next={entries[PAGE] && entries[PAGE - 1]?.ordinal} />
          </>
        )}
      </Loaded>
    </>
  );
}
