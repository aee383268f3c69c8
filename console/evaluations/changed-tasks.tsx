import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Comparison } from '../../src/contract/api/evaluations.ts';
import { LeftOut, readSides } from '../rollouts/read-sides.tsx';
import { type Side, SideBySide } from '../rollouts/side-by-side.tsx';
import { useAddress } from '../ui/address.ts';
import { score } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { OffsetPager, useOffset } from '../ui/table.tsx';
import { useKeys } from '../ui/use-keys.ts';

const PAGE = 100;

type Change = Comparison['gained'][number];

/** The tasks that B gained or lost, each leading to both runs' rollouts of it. */
export function ChangedTasks({ comparison }: { comparison: Comparison }): ReactNode {
  const address = useAddress();
  const offset = useOffset();
  const { gained, lost } = comparison;
  const showsLost = (address.text('show') ?? (gained.length > 0 ? 'gained' : 'lost')) === 'lost';
  const changes = showsLost ? lost : gained;
  const page = changes.slice(offset, offset + PAGE);
  const selected = changes.find(({ task_index }) => task_index === address.number('task')) ?? page[0];
  const select = (change?: Change) => change && address.change({ task: change.task_index });
  const move = (by: number) => () => selected && select(page[page.indexOf(selected) + by]);
  const show = (which: string) => () => address.change({ show: which, task: undefined, offset: undefined });
  useKeys({ j: move(1), k: move(-1) });

  return (
    <>
      <div className="tabs">
        <button type="button" aria-pressed={!showsLost} onClick={show('gained')}>
          Gained ({gained.length})
        </button>
        <button type="button" aria-pressed={showsLost} onClick={show('lost')}>
          Lost ({lost.length})
        </button>
      </div>
      {selected ? (
        <div className="browser short">
          <div className="stack tight">
            <nav className="list" aria-label="Tasks">
              {page.map((change) => (
                <button
                  key={change.task_index}
                  type="button"
                  aria-current={change === selected}
                  onClick={() => select(change)}
                >
                  <span className="mono clip">{change.task_id}</span>
                  <span className="muted small">
                    {score(change.a, 2)} → {score(change.b, 2)}
                  </span>
                </button>
              ))}
            </nav>
            <OffsetPager total={changes.length} size={PAGE} />
          </div>
          <TaskPair comparison={comparison} change={selected} />
        </div>
      ) : (
        <Empty title={`B ${showsLost ? 'lost' : 'gained'} no task`} />
      )}
    </>
  );
}

function TaskPair({
  comparison: { a, b },
  change: { task_index, task_id },
}: {
  comparison: Comparison;
  change: Change;
}): ReactNode {
  const read = async (name: string, { run_id, samples }: Comparison['a']) => {
    const { summaries, episodes } = await readSides(run_id, { task_index, status: 'scored' });
    // Attempts beyond the number declared are in no score.
    const counts = ({ attempt }: { attempt?: number }) => attempt !== undefined && attempt <= samples;
    const sides = episodes
      .filter(counts)
      .map((episode): Side => ({ title: `${name}, episode ${episode.seq}`, episode }));
    return { sides, leftOut: summaries.filter(counts).length - sides.length };
  };
  const query = useQuery({
    queryKey: ['task-pair', a.run_id, b.run_id, task_index],
    queryFn: () => Promise.all([read('A', a), read('B', b)]),
  });
  return (
    <Card title={`Task ${task_id}`}>
      <Loaded query={query}>
        {([ofA, ofB]) => (
          <>
            <LeftOut rollouts={ofA.leftOut + ofB.leftOut} />
            <SideBySide sides={[...ofA.sides, ...ofB.sides]} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
