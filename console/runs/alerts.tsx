import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { sentence } from '../ui/format.ts';
import { runTab } from '../ui/links.tsx';

/** Why the run waits or ended as it did, and each kind of alert, as it was last raised. */
export function Alerts({ run }: { run: RunDetail }): ReactNode {
  const { run_id: id, state, reason } = run;
  const latest = new Map(run.alerts.map(({ code, message }) => [code, message]));
  return (
    <>
      {reason && (
        <div className={`notice ${state === 'failed' ? 'bad' : 'plain'}`}>
          <p>{reason}</p>
          {state === 'failed' && <Link to={runTab(id, 'log')}>Read the log</Link>}
        </div>
      )}
      {[...latest].map(([code, message]) => {
        const [label, path] = evidenceFor(run, code);
        return (
          <div key={code} className="notice warn" role="alert">
            <p>
              <b>{sentence(code)}.</b> {message}
            </p>
            <Link to={path}>{label}</Link>
          </div>
        );
      })}
    </>
  );
}

function evidenceFor({ run_id: id, episodes }: RunDetail, code: string): [label: string, path: string] {
  const rollouts = (outcome: string) => runTab(id, 'rollouts', { outcome, order: 'newest' });
  if (['fault_rate', 'nothing_scored', 'sandbox_fault'].includes(code) && episodes.faulted > 0)
    return ['See the faults', rollouts('faulted')];
  if (['flat_reward', 'too_easy', 'too_hard', 'constant_verifier'].includes(code))
    return ['See the rollouts', rollouts('scored')];
  if (code === 'undecided') return ['See the rollouts', rollouts('undecided')];
  if (code === 'unreadable_reply') return ['See the rollouts', rollouts('unreadable')];
  if (code === 'gpu_overuse') return ['See the hardware', runTab(id, 'hardware')];
  return ['Read the log', runTab(id, 'log')];
}
