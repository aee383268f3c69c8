// Views of several runs, of which the reader may see only some.
import { useQueries } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { TrainplaneError } from '../../src/contract/errors.ts';
import { shellWord } from '../../src/text/shell.ts';
import { useAccount } from '../shell/account.ts';
import { count } from '../ui/format.ts';
import { Command } from '../ui/states.tsx';
import { runOf } from './run-query.ts';

interface SeveralRuns {
  runs: RunDetail[];
  /** The ids that the server does not know, or does not show to this reader. It does not say which. */
  closed: string[];
  isPending: boolean;
  /** Any other failure. */
  error?: Error;
}

export function useRuns(wanted: string[]): SeveralRuns {
  const ids = [...new Set(wanted)];
  const queries = useQueries({ queries: ids.map(runOf) });
  const open = queries.filter(({ error }) => !isClosed(error));
  return {
    runs: open.flatMap(({ data }) => data ?? []),
    closed: ids.filter((_, index) => isClosed(queries[index]?.error)),
    isPending: queries.some(({ isPending }) => isPending),
    error: open.find(({ error }) => error)?.error ?? undefined,
  };
}

export function idsIn(list: string | undefined): string[] {
  return [...new Set(list?.split(',').filter(Boolean))];
}

/** A closed run's owner is closed too. Whoever evaluated it could see it, so `evaluations` tell whom to ask. */
export function ClosedRuns({ ids, evaluations = [] }: { ids: string[]; evaluations?: RunDetail[] }): ReactNode {
  const reader = useAccount().name;
  if (ids.length === 0) return null;
  const whomToAsk = (id: string) => {
    const evaluator = evaluations.find(({ lineage, submitter }) => lineage.input_run_id === id && submitter !== reader);
    if (evaluator) return `Ask ${evaluator.submitter}, who evaluated it:`;
    return evaluations.some(({ lineage }) => lineage.input_run_id === id)
      ? 'Ask its owner:'
      : 'Ask whoever sent you this link:';
  };
  return (
    <div className="notice warn" role="note">
      <div className="stack tight">
        <span>
          <b>{count(ids.length, 'run')} cannot be shown.</b> {ids.length === 1 ? 'It is' : 'Each is'} not shared with
          you, or does not exist. A run's owner can share it.
        </span>
        {ids.map((id) => (
          <div key={id} className="row">
            {whomToAsk(id)} <Command>{`tp job share ${shellWord(id)} ${reader}`}</Command>
          </div>
        ))}
      </div>
    </div>
  );
}

function isClosed(error: Error | null | undefined): boolean {
  return error instanceof TrainplaneError && error.code === 'not_found';
}
