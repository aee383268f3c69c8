import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { alertPeriod, flatRewardIn } from '../../src/contract/alert-text.ts';
import type { RunAlert } from '../../src/contract/api/alerts.ts';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { isScoredHere, REMOTE_SPLIT_NOTICE } from '../../src/contract/run-environment.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import type { Changes } from '../ui/address.ts';
import { sentence } from '../ui/format.ts';
import { runTab } from '../ui/links.tsx';

type PlacedAlert = RunAlert & { environment?: string };

/** Why the run waits or ended as it did, and each kind of alert, as it was last raised for each environment. */
export function Alerts({ run }: { run: RunDetail }): ReactNode {
  const { run_id: id, state, reason } = run;
  const mix = run.environments.length > 1 ? run.environments.map(({ ref }) => ref) : [];
  const alerts = run.alerts.map((alert) => ({
    ...alert,
    environment: alert.message.split(/:? /).find((word) => mix.includes(word)),
  }));
  const latest = new Map<string, PlacedAlert>();
  for (const alert of alerts) {
    const key = `${alert.code} ${alert.environment}`;
    // Two ranks may raise one code, and the one that is over must not hide the other.
    if (!alert.over || latest.get(key)?.over !== false) latest.set(key, alert);
  }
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
      {[...latest]
        .sort(([, a], [, b]) => Number(a.over ?? false) - Number(b.over ?? false))
        .map(([key, alert]) => (
          <Notice key={key} run={run} alert={alert} />
        ))}
    </>
  );
}

/** The message speaks in the present, so it is folded away once its alert is over. */
function Notice({ run, alert }: { run: RunDetail; alert: PlacedAlert }): ReactNode {
  const { code, message, over, environment } = alert;
  const [label, path] = evidenceFor(run, alert);
  const period = alertPeriod(alert, isFinal(run.state), (time) => `at ${new Date(time).toLocaleString()}`);
  return (
    <div className={over ? 'notice plain' : 'notice warn'} role={over ? 'note' : 'alert'}>
      {over ? (
        <details className="past">
          <summary>
            <b>
              {sentence(code)}
              {environment && ` in ${environment}`}.
            </b>{' '}
            {period}
          </summary>
          <p>It said: {message}</p>
        </details>
      ) : (
        <p>
          <b>{sentence(code)}.</b> {message} <span className="muted">{period}</span>
        </p>
      )}
      <Link to={path}>{label}</Link>
    </div>
  );
}

function evidenceFor({ run_id: id, episodes }: RunDetail, alert: PlacedAlert): [label: string, path: string] {
  const { code, message, environment, over, first_step, last_step } = alert;
  const rollouts = (outcome: string, more: Changes = {}) =>
    runTab(id, 'rollouts', { environment, outcome, order: 'newest', ...more });
  // These alerts judge training alone, from a known step on. A rate of faults looks back before its alert's step.
  const during = { played_for: episodes.validation && 'training', step_from: first_step, step_to: last_step };
  const flat = flatRewardIn(alert);
  if (['fault_rate', 'nothing_scored', 'sandbox_fault'].includes(code) && episodes.faulted > 0)
    return ['See the faults', rollouts('faulted')];
  if (flat !== undefined)
    return ['See the rollouts', rollouts('scored', { ...during, min_reward: flat, max_reward: flat })];
  if (code === 'one_reply') {
    const [, task, min_reward] = /(?:--task ([\w.:/-]+) )?--min-reward ([^\s"]+)/.exec(message) ?? [];
    // The last steps of one that is over have other replies too, so its first come first.
    return ['See the reply', rollouts('scored', { ...during, task, min_reward, ...(over && { order: undefined }) })];
  }
  if (code === 'cut_off_rising') return ['See those cut off', rollouts('cut_off', during)];
  if (code === 'undecided') return ['See the rollouts', rollouts('undecided')];
  if (code === 'unreadable_reply') return ['See the rollouts', rollouts('unreadable')];
  if (code === 'gpu_overuse') return ['See the hardware', runTab(id, 'hardware')];
  return ['Read the log', runTab(id, 'log')];
}
