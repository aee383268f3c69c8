import { type Command, Option } from 'commander';
import type { ShareChange, ShareKind, Sharing } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { api } from '../connection/connection.ts';
import { action, warn } from '../output/result.ts';

type ShareFlags = Pick<ShareChange, 'grant'> & { everyone?: boolean; revoke?: boolean };

/** Everything is shared by the same command. */
export function addShareCommand(group: Command, kind: ShareKind): void {
  const share = group
    .command('share')
    .description(`let others use one of your ${kind}s`)
    .argument(kind === 'run' ? '<run>' : '<name>')
    .argument('[users...]', 'users or groups')
    .option('--everyone', 'every user of this server')
    .option('--revoke', 'take it back from them instead')
    .action(
      action(async (ref: string, users: string[], { everyone, revoke, grant }: ShareFlags) => {
        const grantees = [...users.flatMap((user) => user.split(',')), ...(everyone ? ['everyone'] : [])];
        if (grantees.length === 0) throw new TrainplaneError('usage', 'Name at least one user, or pass --everyone.');
        const sharing = await (await api()).share({
          kind,
          ref,
          grant,
          add: revoke ? [] : grantees,
          remove: revoke ? grantees : [],
        });
        warn(sharing.warnings ?? []);
        if (ref.includes('@') && !revoke)
          warn([`sharing covers every version of ${sharing.ref}, later ones included.`]);
        if (revoke && sharing.shared_with.includes('everyone'))
          warn(['it is still shared with everyone. Add --everyone to take that back.']);
        return { json: sharing, text: `${sharing.ref} is ${audience(kind, sharing)}.` };
      }),
    );
  if (kind !== 'environment') return;
  const grant = new Option('--grant <grant>', 'evaluating shows the held-out prompts, so the default is train');
  share.addOption(grant.choices(['train', 'train+eval']));
}

export function audience(
  kind: ShareKind,
  { shared_with = [], may_evaluate = [], evaluates_as = [] }: Partial<Sharing>,
): string {
  const withGrant = (grantee: string) => {
    const through = evaluates_as.find((one) => one.grantee === grantee)?.through;
    if (through) return `${grantee} (train, and eval because ${through} may)`;
    return `${grantee} (${may_evaluate.includes(grantee) ? 'train+eval' : 'train'})`;
  };
  return shared_with.length > 0
    ? `shared with ${(kind === 'environment' ? shared_with.map(withGrant) : shared_with).join(', ')}`
    : 'private';
}
