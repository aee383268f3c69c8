import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { isScoredHere, REMOTE_SPLIT_NOTICE } from '../../src/contract/run-environment.ts';
import { sentence } from '../ui/format.ts';
import { runTab } from '../ui/links.tsx';

/** Why the run waits or ended as it did, and each kind of alert, as it was last raised for each environment. */
export function Alerts({ run }: { run: RunDetail }): ReactNode {
  const { run_id: id, state, reason } = run;
  const mix = run.environments.length > 1 ? run.environments.map(({ ref }) => ref) : [];
  const alerts = run.alerts.map((alert) => ({
    ...alert,
    environment: alert.message.split(/:? /).find((word) => mix.includes(word)),
  }));
  const latest = new Map(alerts.map((alert) => [`${alert.code} ${alert.environment}`, alert]));
  return (
    <>
      {reason && (
        <div className={`notice ${state === 'failed' ? 'bad' : 'plain'}`}>
          <p>{reason}</p>
          {state === 'failed' && <Link to={runTab(id, 'log')}>Read the log</Link>}
        </div>
      )}
      {run.environment && !isScoredHere(run.environment) && (
        <p className="notice warn" role="note">
          {REMOTE_SPLIT_NOTICE}
        </p>
      )}
      {[...latest].map(([key, { code, message, environment }]) => {
        const [label, path] = evidenceFor(run, code, environment);
        return (
          <div key={key} className="notice warn" role="alert">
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

function evidenceFor(
  { run_id: id, episodes }: RunDetail,
  code: string,
  environment?: string,
): [label: string, path: string] {
  const rollouts = (outcome: string) => runTab(id, 'rollouts', { environment, outcome, order: 'newest' });
  if (['fault_rate', 'nothing_scored', 'sandbox_fault'].includes(code) && episodes.faulted > 0)
    return ['See the faults', rollouts('faulted')];
  if (['flat_reward', 'too_easy', 'too_hard', 'constant_verifier'].includes(code))
    return ['See the rollouts', rollouts('scored')];
  if (code === 'undecided') return ['See the rollouts', rollouts('undecided')];
  if (code === 'unreadable_reply') return ['See the rollouts', rollouts('unreadable')];
  if (code === 'gpu_overuse') return ['See the hardware', runTab(id, 'hardware')];
  return ['Read the log', runTab(id, 'log')];
}
