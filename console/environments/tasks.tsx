import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Artifact, TaskPage } from '../../src/contract/api/registry.ts';
import type { Split } from '../../src/contract/operation.ts';
import { api } from '../api.ts';
import { Prompt, promptText } from '../rollouts/conversation.tsx';
import { useAddress } from '../ui/address.ts';
import { asText, NOTHING, number } from '../ui/format.ts';
import { Code } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, OffsetPager, Table, useOffset } from '../ui/table.tsx';

const PAGE = 20;

type Task = TaskPage['tasks'][number];

const COLUMNS: Column<Task>[] = [
  { title: 'Id', kind: 'mono wide', cell: ({ id }) => <span className="clip">{id}</span> },
  {
    title: 'Prompt',
    kind: 'fills',
    cell: ({ prompt, columns }) => (
      <details>
        <summary className="clip">{promptText(prompt).slice(0, 300)}</summary>
        <div className="stack tight">
          <Prompt prompt={prompt} />
          {columns && <Code value={columns} />}
        </div>
      </details>
    ),
  },
];
const ANSWER: Column<Task> = {
  title: 'Answer',
  kind: 'number',
  cell: ({ columns }) => <span className="clip">{asText(columns?.answer ?? NOTHING)}</span>,
};

export function Tasks({
  environment: { ref, splits },
  isOwner,
}: {
  environment: Artifact;
  isOwner: boolean;
}): ReactNode {
  const address = useAddress();
  const wanted = address.text('split') || (splits?.eval && !splits.train ? 'eval' : 'train');
  const split: Split = wanted === 'eval' ? 'eval' : 'train';
  const tab = (one: Split, title: string) => (
    <button
      type="button"
      aria-pressed={split === one}
      onClick={() => address.change({ split: one, offset: undefined })}
    >
      {title} ({number(splits?.[one] ?? 0)})
    </button>
  );
  return (
    <div className="stack">
      <div className="tabs">
        {tab('train', 'Training tasks')}
        {tab('eval', 'Eval tasks')}
      </div>
      {!splits?.[split] ? (
        <Empty title={`This version stores no ${split} tasks`} />
      ) : split === 'eval' && !isOwner ? (
        <Empty title="These tasks are held out">Only the environment's owner can read them.</Empty>
      ) : (
        <TaskTable key={[ref, split, isOwner].join()} of={ref} split={split} showsAnswers={isOwner} />
      )}
    </div>
  );
}

function TaskTable({ of: ref, split, showsAnswers }: { of: string; split: Split; showsAnswers: boolean }): ReactNode {
  const offset = useOffset();
  const query = useQuery({
    queryKey: ['tasks', ref, split, offset, showsAnswers],
    queryFn: () => api.tasks({ ref, split, offset, limit: PAGE }),
    placeholderData: keepPreviousData,
    staleTime: Number.POSITIVE_INFINITY,
  });
  return (
    <Loaded query={query}>
      {({ tasks, total }) => (
        <>
          <Table
            label="Tasks"
            rows={tasks}
            columns={showsAnswers ? [...COLUMNS, ANSWER] : COLUMNS}
            keyOf={({ index }) => index}
          />
          <OffsetPager total={total} size={PAGE} />
        </>
      )}
    </Loaded>
  );
}
