import { existsSync, mkdirSync, rmSync } from 'node:fs';
import type { Command } from 'commander';
import { writeJsonFile } from '../../files/json-file.ts';
import { homeLayout } from '../../installation/home.ts';
import { connect, serverUrl } from '../connection/connection.ts';
import { readSecret } from '../input/read-secret.ts';
import { action, type CommandResult, warn } from '../output/result.ts';

export function register(program: Command): void {
  program
    .command('login')
    .description('save a server and a token for later commands')
    .option('--server <url>', 'by default, the embedded server')
    .option('--token <token>', 'by default, it is asked for or read from stdin')
    .action(action(login));
  program.command('logout').description('forget the saved login').action(action(logout));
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
