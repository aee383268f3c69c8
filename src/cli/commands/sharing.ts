import type { Command } from 'commander';
import type { ShareKind } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { api } from '../connection.ts';
import { action, warn } from '../output/outcome.ts';

/** Everything is shared by the same command. */
export function addShareCommand(group: Command, kind: ShareKind): void {
  group
    .command('share')
    .description(`let others use one of your ${kind}s`)
    .argument(kind === 'run' ? '<run>' : '<name>')
    .argument('[users...]', 'who')
    .option('--everyone', 'every user of this server')
    .option('--revoke', 'take it back from them instead')
    .action(
      action(async (ref: string, users: string[], { everyone, revoke }: { everyone?: boolean; revoke?: boolean }) => {
        const grantees = [...users.flatMap((user) => user.split(',')), ...(everyone ? ['everyone'] : [])];
        if (grantees.length === 0) throw new TrainplaneError('usage', 'Name at least one user, or pass --everyone.');
        const sharing = await (await api()).share({
          kind,
          ref,
          add: revoke ? [] : grantees,
          remove: revoke ? grantees : [],
        });
        if (ref.includes('@') && !revoke)
          warn([`sharing covers every version of ${sharing.ref}, later ones included.`]);
        if (revoke && sharing.shared_with.includes('everyone'))
          warn(['it is still shared with everyone. Add --everyone to take that back.']);
        return { json: sharing, text: `${sharing.ref} is ${audience(sharing.shared_with)}.` };
      }),
    );
}

export function audience(grantees: string[]): string {
  return grantees.length > 0 ? `shared with ${grantees.join(', ')}` : 'private';
}
