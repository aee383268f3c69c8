import { useMutation, useQueryClient } from '@tanstack/react-query';
import { type ReactNode, useRef } from 'react';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { api } from '../api.ts';
import { useAccount, useOwns } from '../shell/account.ts';
import { Problem } from '../ui/states.tsx';
import { runOf } from './run-query.ts';

export function StopButton({ run: { run_id: id, user, state, experiment } }: { run: RunDetail }): ReactNode {
  const { role } = useAccount();
  const isOwner = useOwns(user);
  const dialog = useRef<HTMLDialogElement>(null);
  const queries = useQueryClient();
  const stop = useMutation({
    mutationFn: () => api.stop(id),
    onSuccess: (stopped) => queries.setQueryData(runOf(id).queryKey, stopped),
  });
  const mayStop = role === 'admin' || (role === 'operator' && isOwner);
  if (!mayStop || isFinal(state) || state === 'stopping') return null;
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        Stop
      </button>
      <dialog ref={dialog} className="card" aria-label="Stop this run">
        <div className="stack">
          <h2>Stop {experiment}?</h2>
          <p className="muted">
            Its log, rollouts and outputs are kept, and <code>tp job resume</code> continues it.
          </p>
          <Problem error={stop.error} />
          <div className="row end">
            <button type="button" onClick={() => dialog.current?.close()}>
              Keep it
            </button>
            <button type="button" className="danger" disabled={stop.isPending} onClick={() => stop.mutate()}>
              Stop the run
            </button>
          </div>
        </div>
      </dialog>
    </>
  );
}
