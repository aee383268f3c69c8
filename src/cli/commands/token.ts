import type { Command } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { formatDuration, parseTimeLimit } from '../../text/duration.ts';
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
    .option(
      '--expires <duration>',
      'such as 12h or 30d. By default, as late as the token that you use allows',
      lifetime,
    )
    .action(action(createToken));
  token
    .command('ls')
    .description('list tokens')
    .option(...OTHER_USER)
    .action(action(listTokens));
  token.command('revoke <id>').description('make a token useless at once').action(action(revokeToken));
}

async function createToken(flags: { user?: string; label?: string; expires?: number }): Promise<CommandResult> {
  const issued = await (await api()).issueToken({ user: flags.user, label: flags.label, expires_in: flags.expires });
  const until = issued.expires_at ? `, valid until ${issued.expires_at}` : '';
  return { json: issued, text: `A new token for ${issued.user}${until}, shown only this once:\n${issued.token}` };
}

async function listTokens({ user }: { user?: string }): Promise<CommandResult> {
  const tokens = await (await api()).tokens(user);
  const rows = tokens.map(({ id, label, created_at, expires_at, last_used_at }) => ({
    id,
    label,
    issued: ago(created_at),
    expires: expiry(expires_at),
    'last used': last_used_at && ago(last_used_at),
  }));
  return { json: tokens, text: table(rows, 'There are no tokens. Issue one with "tp token create".') };
}

async function revokeToken(id: string): Promise<CommandResult> {
  return { json: await (await api()).revokeToken(id), text: `Revoked ${id}.` };
}

function lifetime(text: string): number {
  const seconds = parseTimeLimit(text);
  if (seconds) return seconds;
  throw new TrainplaneError('usage', `--expires is "${text}". Write a duration with its unit, such as 12h or 30d.`);
}

function expiry(time: string | null): string {
  if (!time) return 'never';
  const left = (Date.parse(time) - Date.now()) / 1000;
  return left > 0 ? `in ${formatDuration(left)}` : `expired ${ago(time)}`;
}
