import type { Command } from 'commander';
import { api } from '../connection/connection.ts';
import { ago, table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';

const OTHER_USER = ['--user <name>', 'for another user, if you are an administrator'] as const;

export function register(program: Command): void {
  const token = program.command('token').description('manage the tokens that you log in with');
  token
    .command('create')
    .description('issue a token')
    .option(...OTHER_USER)
    .option('--label <text>', 'what it is for')
    .action(action(createToken));
  token
    .command('ls')
    .description('list tokens')
    .option(...OTHER_USER)
    .action(action(listTokens));
  token.command('revoke <id>').description('make a token useless at once').action(action(revokeToken));
}

async function createToken(request: { user?: string; label?: string }): Promise<CommandResult> {
  const issued = await (await api()).issueToken(request);
  return { json: issued, text: `A new token for ${issued.user}, shown only this once:\n${issued.token}` };
}

async function listTokens({ user }: { user?: string }): Promise<CommandResult> {
  const tokens = await (await api()).tokens(user);
  const rows = tokens.map(({ id, label, created_at }) => ({ id, label, issued: ago(created_at) }));
  return { json: tokens, text: table(rows, 'There are no tokens. Issue one with "tp token create".') };
}

async function revokeToken(id: string): Promise<CommandResult> {
  return { json: await (await api()).revokeToken(id), text: `Revoked ${id}.` };
}
