import { existsSync } from 'node:fs';
import { type ApiClient, apiClient } from '../../client/api-client.ts';
import type { Endpoint } from '../../client/transport.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { readJsonFile } from '../../files/json-file.ts';
import { homeLayout } from '../../installation/home.ts';
import { readLiveAddress } from '../../isolation/server-address.ts';
import { ensureServer } from './embedded-server.ts';
import { recordProgram } from './record-program.ts';

/** With no `server`, it is the embedded one. */
export interface Login {
  server?: string;
  token?: string;
}

export interface Connection {
  api: ApiClient;
  endpoint(): Endpoint;
}

/** The environment overrides the saved login. A saved token goes only to the server that it was saved for. */
export function currentLogin(): Login {
  const saved = readJsonFile<Login>(homeLayout().login) ?? {};
  const server = process.env.TUNEPLANE_SERVER ? serverUrl(process.env.TUNEPLANE_SERVER) : saved.server;
  const isSavedServer =
    server === saved.server || (!saved.server && server === readLiveAddress(homeLayout().address)?.url);
  return { server, token: process.env.TUNEPLANE_TOKEN?.trim() || (isSavedServer ? saved.token : undefined) };
}

export async function connect({ server, token }: Login = currentLogin()): Promise<Connection> {
  const home = homeLayout();
  if (token && !/^[!-~]+$/.test(token)) {
    throw new TrainplaneError(
      'unauthenticated',
      'The token has spaces or other stray characters in it. Copy it again.',
    );
  }
  if (token && !server) requireEmbeddedServer('Set TUNEPLANE_SERVER to the server that issued the token.');
  if (server) recordProgram(home);
  else await ensureServer(home);
  const isEmbedded = !server || server === readLiveAddress(home.address)?.url;
  const endpoint = (): Endpoint => {
    if (!isEmbedded) return { url: server, token };
    const address = readLiveAddress(home.address);
    if (!address) throw new TrainplaneError('server_unreachable', 'The server has stopped. Run "tp server start".');
    return {
      url: address.url,
      localKey: address.localKey,
      token: token ?? readJsonFile<Login>(home.localToken)?.token,
    };
  };
  return { api: apiClient(endpoint), endpoint };
}

/** A server that has never run and was never set up knows no token, so starting one would only leave it stray. */
export function requireEmbeddedServer(advice: string): void {
  const { localToken, settings } = homeLayout();
  if (existsSync(localToken) || existsSync(settings) || process.env.TUNEPLANE_DATABASE_URL) return;
  throw new TrainplaneError('usage', `No server is named, and this machine has none of its own yet. ${advice}`);
}

export async function api(): Promise<ApiClient> {
  return (await connect()).api;
}

export function serverUrl(text: string): string {
  const url = text.trim().replace(/\/+$/, '');
  if (/^https?:\/\//.test(url) && URL.canParse(url)) return url;
  throw new TrainplaneError('usage', `"${text}" is not a server's address. Write it like https://trainplane.example.`);
}
