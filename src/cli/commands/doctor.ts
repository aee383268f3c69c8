import type { Command } from 'commander';
import type { Finding } from '../../contract/api/operations.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { connect } from '../connection/connection.ts';
import { repeated } from '../input/options.ts';
import type { ProfileFlags } from '../jobs/check-profile.ts';
import { checklist } from '../output/layout.ts';
import { action } from '../output/result.ts';

export function register(program: Command): void {
  program
    .command('doctor')
    .description('check the database, storage, isolation, executors, judge and sandbox, and say how to fix each')
    .option('--profile <[role=]name[:GPUs]>', 'instead, run a short job there that checks its nodes and GPUs', repeated)
    .option('--method <method>', "with --profile: check only this method's runtime, and not each that is installed")
    .action(
      action(async ({ profile, method }: Partial<ProfileFlags>) => {
        if (method && !profile)
          throw new TrainplaneError('usage', '--method is checked on a profile. Name one with --profile.');
        const checks = await (profile ? examineProfile({ profile, method }) : examine());
        const failed = checks.some(({ status }) => status === 'problem');
        return { json: { ok: !failed, checks }, text: checklist(checks), failed };
      }),
    );
}

async function examineProfile(flags: ProfileFlags): Promise<Finding[]> {
  const [{ api }, { checkProfile }] = await Promise.all([connect(), import('../jobs/check-profile.ts')]);
  return checkProfile(api, flags);
}

/** A server that cannot start, or cannot be reached, is a finding like any other. */
async function examine(): Promise<Finding[]> {
  try {
    const { api, endpoint } = await connect();
    const { name, role } = await api.account();
    const server: Finding = { name: 'server', status: 'ok', message: `${endpoint().url}, as ${name}` };
    if (role === 'admin') return [server, ...(await api.doctor())];
    return [server, { name: 'the rest', status: 'off', message: 'Only an administrator can check the server itself' }];
  } catch (error) {
    if (!(error instanceof TrainplaneError)) throw error;
    return [{ name: 'server', status: 'problem', message: error.message }];
  }
}
