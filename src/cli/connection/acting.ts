import { TrainplaneError } from '../../contract/errors.ts';
import { api } from './connection.ts';

/** The server checks this too. One from before groups would ignore the owner, and change the caller's own things. */
export async function requireActsAs(owner: string | undefined): Promise<void> {
  if (!owner) return;
  const { name, groups = [] } = await (await api()).account();
  if (owner === name || groups.includes(owner)) return;
  throw new TrainplaneError(
    'forbidden',
    `You can act only as ${[name, ...groups].join(' or ')}. Leave the owner out, or have an administrator add you to the group ${owner}.`,
  );
}
