import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Run } from '../../src/contract/api/runs.ts';
import { TrainplaneError } from '../../src/contract/errors.ts';
import { ACCESS_MS, api } from '../api.ts';
import { useAccount } from '../shell/account.ts';
import { Problem } from '../ui/states.tsx';

/** An evaluation's log and rollouts show held-out tasks. A reader can lose the right to those, and keep the run. */
export function WhileAllowed({ run, children }: { run: Run; children: ReactNode }): ReactNode {
  const { name } = useAccount();
  const { error } = useQuery({
    queryKey: ['content-access', run.run_id],
    queryFn: () => api.series(run.run_id),
    enabled: run.operation === 'eval' && run.submitter !== name,
    // Asking again after a refusal would clear it for a moment.
    refetchInterval: ({ state }) => !isRefusal(state.error) && ACCESS_MS,
    gcTime: 0,
  });
  return isRefusal(error) ? <Problem error={error} /> : children;
}

const isRefusal = (error: unknown) => error instanceof TrainplaneError && error.isRefusal;
