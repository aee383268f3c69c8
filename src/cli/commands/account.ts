import { existsSync, mkdirSync, rmSync } from 'node:fs';
import type { Command } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { writeJsonFile } from '../../files/json-file.ts';
import { homeLayout } from '../../installation/home.ts';
import { api, connect, serverUrl } from '../connection/connection.ts';
import { readSecret } from '../input/read-secret.ts';
import { ago, facts, round, table } from '../output/layout.ts';
import { action, type CommandResult, warn } from '../output/result.ts';

const OTHER_USER = ['--user <name>', 'for another user, if you are an administrator'] as const;

export function register(program: Command): void {
  program
    .command('login')
    .description('save a server and a token for later commands')
    .option('--server <url>', 'by default, the embedded server')
    .option('--token <token>', 'by default, it is asked for or read from stdin')
    .action(action(login));
  program.command('logout').description('forget the saved login').action(action(logout));
  program.command('status').description('show who you are, your quota and what you use').action(action(status));
  program.command('profiles').description('list what jobs can run on').action(action(profiles));

  const secret = program.command('secret').description('store keys for your jobs');
  secret
    .command('set <NAME>')
    .description('store a secret, asked for or read from stdin. HF_TOKEN reaches all your jobs; others need --secret')
    .argument('[value]', 'the value, if you do not mind it in your shell history')
    .action(action(setSecret));
  secret.command('ls').description("list your secrets' names").action(action(listSecrets));
  secret.command('rm <NAME>').description('remove a secret').action(action(removeSecret));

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

async function login(flags: { server?: string; token?: string }): Promise<CommandResult> {
  const named = flags.server ?? (process.env.TUNEPLANE_SERVER || undefined);
  const saved = { server: named && serverUrl(named), token: (flags.token ?? (await readSecret('The token'))).trim() };
  const connection = await connect(saved);
  const { name, role } = await connection.api.account();
  const { url, localKey } = connection.endpoint();
  const home = homeLayout();
  mkdirSync(home.home, { recursive: true, mode: 0o700 });
  // The embedded server is saved as such, and not by a port that it may not have tomorrow.
  writeJsonFile(home.login, { ...saved, server: localKey ? undefined : saved.server });
  if (process.env.TUNEPLANE_TOKEN) warn(['TUNEPLANE_TOKEN is set, and overrides this login.']);
  return { json: { server: url, user: name, role }, text: `Logged in to ${url} as ${name} (${role}).` };
}

function logout(): CommandResult {
  const { login: file } = homeLayout();
  const wasLoggedIn = existsSync(file);
  rmSync(file, { force: true });
  const text = wasLoggedIn ? 'Logged out. The token stays valid until "tp token revoke".' : 'No login was saved.';
  return { json: { logged_out: wasLoggedIn }, text };
}

async function status(): Promise<CommandResult> {
  const connection = await connect();
  const { name, role, quota, usage } = await connection.api.account();
  const { url } = connection.endpoint();
  const against = (key: keyof typeof quota) =>
    `${round(usage[key])} of ${quota[key] ?? 'no limit'}`.replace('of no', 'with no');
  return {
    json: { server: url, user: name, role, quota, usage },
    text: facts({
      server: url,
      user: `${name} (${role})`,
      jobs: against('jobs'),
      GPUs: against('gpus'),
      'GPU-hours today': against('daily_gpu_hours'),
    }),
  };
}

async function profiles(): Promise<CommandResult> {
  const all = await (await api()).profiles();
  const rows = all.map(({ name, executor, series, nodes, gpus_per_node, emulated, is_default }) => ({
    profile: name,
    executor,
    series,
    nodes,
    'gpus/node': gpus_per_node,
    notes: [is_default && 'default', emulated && 'emulated'].filter(Boolean).join(', '),
  }));
  return { json: all, text: table(rows, '') };
}

async function setSecret(name: string, value: string | undefined): Promise<CommandResult> {
  if (!/^[A-Za-z_]\w*$/.test(name)) {
    // It may be NAME=value, so it is neither sent nor shown.
    throw new TrainplaneError('usage', 'Give the name alone, in letters, digits and "_". The value is asked for.');
  }
  const secret = await (await api()).setSecret(name, value ?? (await readSecret(`The value of ${name}`)));
  return {
    json: secret,
    text: `Stored ${name}. ${name === 'HF_TOKEN' ? 'All your jobs get it.' : `Give it to a job with --secret ${name}.`}`,
  };
}

async function listSecrets(): Promise<CommandResult> {
  const secrets = await (await api()).secrets();
  const rows = secrets.map(({ name, updated_at }) => ({ secret: name, updated: ago(updated_at) }));
  return { json: secrets, text: table(rows, 'You have no secrets. Store one with "tp secret set <NAME>".') };
}

async function removeSecret(name: string): Promise<CommandResult> {
  return { json: await (await api()).removeSecret(name), text: `Removed ${name}.` };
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
