import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, Resources } from '../../contract/job-spec.ts';
import { gpusByProfile } from '../../contract/profile-gpus.ts';
import { formatDuration } from '../../text/duration.ts';
import { quotaHoldersFor, quotaOf } from '../accounts/quotas.ts';
import { type Account, limitNeverMet, profileLimitOf, whose } from '../queue/limits.ts';
import type { Applicant } from './applicant.ts';

/** Refuses a job that could never start under the quota of its submitter, or of one of their groups. */
export async function requireWithinQuota({ db, user, settings }: Applicant, spec: JobSpec): Promise<void> {
  for (const holder of await quotaHoldersFor(db, user)) {
    const account = { name: holder.name, isGroup: holder.kind === 'group', quota: quotaOf(holder, settings) };
    const problem = resourceProblem(spec.resources, account) ?? priorityProblem(spec, account);
    if (problem) throw new TrainplaneError('quota_exceeded', `${problem} "tp admin set-quota ${holder.name}".`);
  }
}

const OR_RAISE = 'or have an administrator run';

function resourceProblem(resources: Resources, account: Account): string | undefined {
  const { quota } = account;
  const { key, profile = '' } = limitNeverMet(resources, quota) ?? {};
  const tooMuch = (asked: string, allowance: number | null, unit: string) =>
    `This job asks for ${asked}, and ${whose(account)} of ${allowance} ${unit} would never let it run. ` +
    `${allowance === 0 ? 'Choose another profile' : 'Ask for less'}, ${OR_RAISE}`;
  const gpus = (count = 0) => `${count} GPU${count === 1 ? '' : 's'}`;
  const lasting = resources.time_limit_s ? ` for ${formatDuration(resources.time_limit_s)}` : '';
  switch (key) {
    case 'jobs':
      return `No job can run, since ${whose(account)} is 0 jobs at once. Have an administrator run`;
    case 'gpus':
      return tooMuch(gpus(resources.gpus), quota.gpus, 'GPUs');
    case 'daily_gpu_hours':
      return tooMuch(gpus(resources.gpus) + lasting, quota.daily_gpu_hours, 'GPU-hours a day');
    case 'profile_gpus': {
      const asked = `${gpus(gpusByProfile(resources).get(profile))} of ${profile}`;
      return tooMuch(asked, profileLimitOf(quota, profile), `${profile} GPUs`);
    }
    case 'profiles':
      return `This job needs the profile ${profile}, and ${whose(account)} allows only ${quota.profiles?.join(', ')}. Choose among those with --profile, ${OR_RAISE}`;
    default:
      return undefined;
  }
}

function priorityProblem({ priority = 0 }: JobSpec, account: Account): string | undefined {
  const highest = account.quota.priority ?? Infinity;
  if (priority <= highest) return undefined;
  return `This job has priority ${priority}, and ${whose(account)} allows at most ${highest}. Give --priority ${highest}, ${OR_RAISE}`;
}
