import type { Command } from 'commander';
import { api } from '../connection/connection.ts';
import { ago, count, table } from '../output/layout.ts';
import { action, type CommandResult, warn } from '../output/result.ts';

export function addIdentityCommands(admin: Command): void {
  const identity = admin.command('identity').description('manage which user a person at the sign-in provider is');
  identity
    .command('link')
    .description('let a person sign in as an existing user')
    .argument('<user>')
    .argument('<subject>', 'their "sub" claim, which a refused sign-in shows')
    .action(action(link));
  identity.command('ls').description('list the users that are linked').action(action(list));
  identity
    .command('unlink <user>')
    .description("undo a link, and end the user's sign-ins and claimed memberships")
    .action(action(unlink));
}

async function link(user: string, subject: string): Promise<CommandResult> {
  const client = await api();
  const identity = await client.linkIdentity(user, subject);
  const lasting = (await client.tokens(user)).filter(({ expires_at }) => !expires_at).length;
  if (lasting > 0) {
    warn([
      `${user} has ${count(lasting, 'token')} with no expiry, which removal at the provider does not end. See "tp token ls --user ${user}".`,
    ]);
  }
  return { json: identity, text: `"${subject}" of ${identity.issuer} now signs in as ${user}.` };
}

async function list(): Promise<CommandResult> {
  const identities = await (await api()).identities();
  const rows = identities.map(({ created_at, ...who }) => ({ ...who, linked: ago(created_at) }));
  return {
    json: identities,
    text: table(rows, 'Nobody is linked. A first sign-in or "tp admin identity link" does it.'),
  };
}

async function unlink(user: string): Promise<CommandResult> {
  return { json: await (await api()).unlinkIdentity(user), text: `Unlinked ${user}, and ended their sign-ins.` };
}
