import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { isJsonObject } from '../../src/contract/json.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { api, LIVE_MS } from '../api.ts';
import { useAddress } from '../ui/address.ts';
import { Card, Code, Facts, Value } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { CursorPager } from '../ui/table.tsx';

const PAGE = 20;

/** What the job itself chose to show. Unlike a rollout, the platform did not score it. */
export function SamplesTab({ run: { run_id: id, state } }: { run: RunDetail }): ReactNode {
  const after = useAddress().number('after');
  const query = useQuery({
    queryKey: ['samples', id, after, state],
    queryFn: () => api.samples(id, { after, limit: PAGE + 1 }),
    placeholderData: keepPreviousData,
    refetchInterval: !isFinal(state) && LIVE_MS,
  });
  return (
    <Loaded query={query}>
      {(samples) => (
        <>
          {samples.length === 0 && (
            <Empty title="No samples" command={'report.log_samples([{"prompt": prompt, "response": response}])'}>
              A job can report examples of its own to read here:
            </Empty>
          )}
          {samples.slice(0, PAGE).map(({ seq, step, sample }) => (
            <Card key={seq} title={`Sample ${seq}`} aside={step !== null && <span className="muted">step {step}</span>}>
              {isJsonObject(sample) ? (
                <Facts
                  of={Object.fromEntries(
                    Object.entries(sample).map(([name, value]) => [name, <Value key={name} of={value} />]),
                  )}
                />
              ) : (
                <Code value={sample} />
              )}
            </Card>
          ))}
          <CursorPager name="after" labels={['First', 'Next']} next={samples[PAGE] && samples[PAGE - 1]?.seq} />
        </>
      )}
    </Loaded>
  );
}
