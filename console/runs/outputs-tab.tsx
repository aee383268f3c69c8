import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { OutputFile, RunDetail } from '../../src/contract/api/runs.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { api, LIVE_MS, outputLink } from '../api.ts';
import { useAddress } from '../ui/address.ts';
import { TextField } from '../ui/fields.tsx';
import { bytes, count } from '../ui/format.ts';
import { Command, Empty, Loaded } from '../ui/states.tsx';
import { type Column, OffsetPager, Table, useOffset } from '../ui/table.tsx';

const PAGE = 100;

export function OutputsTab({ run: { run_id: id, state } }: { run: RunDetail }): ReactNode {
  const wanted = useAddress().text('path') ?? '';
  const offset = useOffset();
  const query = useQuery({
    queryKey: ['outputs', id, state],
    queryFn: () => api.outputFiles(id),
    placeholderData: keepPreviousData,
    refetchInterval: !isFinal(state) && 5 * LIVE_MS,
  });
  const columns: Column<OutputFile>[] = [
    { title: 'File', kind: 'mono breaks', cell: (file) => <FileName runId={id} file={file} /> },
    { title: 'Size', kind: 'number', cell: ({ size }) => bytes(size) },
  ];
  return (
    <Loaded query={query}>
      {(all) => {
        if (all.length === 0)
          return (
            <Empty title="No outputs" command={'cp model.bin "$TUNEPLANE_OUT_DIR"'}>
              What the job writes to its output folder is kept, and listed here:
            </Empty>
          );
        const files = all.filter(({ path }) => path.includes(wanted));
        return (
          <>
            <div className="toolbar spread">
              <TextField
                name="path"
                label={count(files.length, 'file')}
                placeholder="Filter by path"
                resets={['offset']}
              />
              <Command>{`tp job download ${id}`}</Command>
            </div>
            <Table
              label="Outputs"
              rows={files.slice(offset, offset + PAGE)}
              columns={columns}
              keyOf={({ path }) => path}
            />
            <OffsetPager total={files.length} size={PAGE} />
          </>
        );
      }}
    </Loaded>
  );
}

function FileName({ runId, file: { path, link, unreadable } }: { runId: string; file: OutputFile }): ReactNode {
  if (link !== undefined) return `${path} → ${link}`;
  if (unreadable) return `${path} (unreadable)`;
  return (
    <a href={outputLink(runId, path)} download={path.split('/').at(-1)}>
      {path}
    </a>
  );
}
