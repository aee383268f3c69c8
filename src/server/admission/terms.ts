// The parts of a spec that the deployment's settings decide. Every draft takes them from here and never from a stored
// spec, so that a resume or a rescoring cannot bring back what an administrator has removed.

import { randomInt } from 'node:crypto';
import { type JobSpec, SPEC_VERSION, type Supervision } from '../../contract/job-spec.ts';
import type { Settings } from '../settings/schema.ts';
import type { Applicant } from './applicant.ts';
import { admitContainers, admitIsolation } from './executor.ts';
import { admitSandbox } from './scoring.ts';
import { admitWorkspaces } from './workspaces.ts';

type Terms = Pick<
  JobSpec,
  | 'spec_version'
  | 'run_id'
  | 'user'
  | 'resources'
  | 'containers'
  | 'workspaces'
  | 'sandbox'
  | 'isolation'
  | 'judge'
  | 'supervision'
>;

/** Its resources must have been resolved from today's profiles. */
interface Job extends Pick<JobSpec, 'operation' | 'environments' | 'resources'> {
  /** As `admitContainers` takes it. It is absent for a run that has no command. */
  image?: { runtimeId?: string; asked?: string };
}

export async function termsFor({ services, settings, user }: Applicant, job: Job): Promise<Terms> {
  const { operation, environments } = job;
  // What an evaluation could write to a mount, a training run could read.
  const mounts = job.resources.mounts.map(({ path, writable }) => ({
    path,
    writable: writable && operation !== 'eval',
  }));
  const resources = { ...job.resources, mounts };
  const containers = admitContainers(settings, resources, job.image);
  return {
    spec_version: SPEC_VERSION,
    run_id: newId('run'),
    user: user.name,
    resources,
    containers,
    workspaces: await admitWorkspaces(services, settings, { environments, resources }),
    sandbox: await admitSandbox(services, settings, { environments, resources }),
    isolation: await admitIsolation(services, settings, { environments, resources, containers }),
    judge: settings.judge ? { model: settings.judge.model } : null,
    supervision: supervisionOf(settings),
  };
}

export function newId(kind: 'run' | 'sweep'): string {
  const alphabet = '23456789abcdefghjkmnpqrstuvwxyz';
  return `${kind}-${Array.from({ length: 10 }, () => alphabet[randomInt(alphabet.length)]).join('')}`;
}

function supervisionOf(settings: Settings): Supervision {
  return {
    ingest: settings.ingest,
    secrets_by: settings.secrets_by,
    stop_grace_s: settings.stop_grace,
    monitor_interval_s: settings.monitor_interval,
    watchdog: { action: settings.watchdog, grace_s: settings.watchdog_grace },
    faults: {
      action: settings.fault_action,
      rate: settings.fault_rate,
      window: settings.fault_window,
      grace_s: settings.fault_grace,
    },
    limits: {
      log_bytes: settings.log_limit,
      metric_bytes: settings.metric_limit,
      sample_bytes: settings.sample_limit,
      backlog_bytes: settings.episode_backlog_limit,
      episodes: settings.episode_limit,
      judge_tokens: settings.judge_token_limit,
    },
  };
}
