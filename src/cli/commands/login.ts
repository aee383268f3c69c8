import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { text as textOf } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { writeJsonFile } from '../../files/json-file.ts';
import { homeLayout } from '../../installation/home.ts';
import { hasProvider, logInThroughBrowser, type Proof } from '../connection/browser-login.ts';
import { connect, currentLogin, requireEmbeddedServer, serverUrl } from '../connection/connection.ts';
import { readSecret } from '../input/read-secret.ts';
import { action, type CommandResult, warn } from '../output/result.ts';

interface Flags {
  server?: string;
  embedded?: boolean;
  token?: string;
  browser: boolean;
  deviceFlow?: boolean;
}

export function register(program: Command): void {
  program
    .command('login')
    .description('sign in to a server, and save the login for later commands')
    .option('--server <url>', 'by default, the saved one, or else the embedded server')
    .addOption(new Option('--embedded', "this machine's own server, in place of the saved one").conflicts('server'))
    .option('--token <token>', '"-" asks for it. By default it is read from a pipe, or you sign in through a browser')
    .option('--no-browser', 'print the address and the code to type there, and open no browser')
    .addOption(new Option('--device-flow', 'the same as --no-browser').conflicts('token'))
    .action(action(login));
  program
    .command('logout')
    .description('forget the saved login, and go back to the embedded server')
    .action(action(logout));
}

async function login(flags: Flags): Promise<CommandResult> {
  const server = chooseServer(flags);
  const { token, expiresAt } = await obtainToken(server, flags);
  const saved = { server, token: token.trim() };
  // With no token, the embedded server would take this for its first administrator.
  if (!saved.token) throw new TrainplaneError('usage', 'The token is empty. Give the one that you were issued.');
  const connection = await connect(saved);
  const { name, role } = await connection.api.account();
  const { url, localKey } = connection.endpoint();
  const home = homeLayout();
  mkdirSync(home.home, { recursive: true, mode: 0o700 });
  // The embedded server is saved as such, and not by a port that it may not have tomorrow.
  writeJsonFile(home.login, { ...saved, server: localKey ? undefined : server });
  const { TUNEPLANE_TOKEN, TUNEPLANE_SERVER } = process.env;
  if (TUNEPLANE_TOKEN) warn(['TUNEPLANE_TOKEN is set, and overrides this login.']);
  if (TUNEPLANE_SERVER && TUNEPLANE_SERVER.trim().replace(/\/+$/, '') !== url)
    warn(['TUNEPLANE_SERVER names another server, and overrides this login.']);
  const until = expiresAt ? `, until ${expiresAt}` : '';
  return { json: { server: url, user: name, role }, text: `Logged in to ${url} as ${name} (${role})${until}.` };
}

/** The server that other commands use, since it is their errors that advise a login. */
function chooseServer({ server, embedded }: Flags): string | undefined {
  if (server !== undefined) return serverUrl(server);
  const current = embedded ? undefined : currentLogin().server;
  if (!current)
    requireEmbeddedServer('Name your team\'s server, as in "tp login --server https://trainplane.example".');
  return current;
}

async function obtainToken(server: string | undefined, { token, browser, deviceFlow }: Flags): Promise<Proof> {
  if (token !== undefined) return { token: token === '-' ? await readSecret('The token') : token };
  const opens = browser && !deviceFlow;
  const { isTTY } = process.stdin;
  // Under "ssh host tp login --no-browser", stdin is a pipe that never ends.
  const piped = opens && !isTTY ? (await textOf(process.stdin)).trim() : '';
  if (piped) return { token: piped };
  const { api } = await connect({ server });
  if (await hasProvider(api)) return logInThroughBrowser(api, { opens });
  if (isTTY) return { token: await readSecret('The token') };
  throw new TrainplaneError(
    'usage',
    `${api.serverUrl()} has no sign-in provider, so it needs a token. Pipe one into "tp login", with no flag for the browser, or use --token.`,
  );
}

function logout(): CommandResult {
  const { login: file } = homeLayout();
  const wasLoggedIn = existsSync(file);
  rmSync(file, { force: true });
  const text = wasLoggedIn
    ? 'Logged out. The token stays valid until it expires, or "tp token revoke" ends it.'
    : 'No login was saved.';
  return { json: { logged_out: wasLoggedIn }, text };
}
