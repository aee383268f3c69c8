// The server deals with the provider, so the browser may be on any machine, and nothing listens on this one.
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiClient } from '../../client/api-client.ts';
import { whileServerIsAway } from '../../client/retry.ts';
import { TERMINAL_PAGE } from '../../contract/console-path.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { note, warn } from '../output/result.ts';
import { openInBrowser, tunnelAdvice } from './browser.ts';

const POLL_MS = 1000;

export interface Proof {
  token: string;
  expiresAt?: string | null;
}

export async function hasProvider(api: ApiClient): Promise<boolean> {
  try {
    return (await api.signInOptions()).provider !== null;
  } catch (error) {
    // A server of 0.2.0 lacks the route.
    if (error instanceof TrainplaneError && error.code === 'not_found') return false;
    throw error;
  }
}

export async function logInThroughBrowser(api: ApiClient, { opens }: { opens: boolean }): Promise<Proof> {
  const { code, token, expires_in } = await api.openTerminal(hostname().slice(0, 64));
  const url = api.serverUrl() + TERMINAL_PAGE;
  note([`In a browser on any machine, open ${url}`, `and type the code ${code}`, ...tunnelAdvice(url)].join('\n'));
  if (opens) openInBrowser(url);
  const retrying = { forMs: expires_in * 1000, onFirstFailure: ({ message }: Error) => warn([message]) };
  while (true) {
    await sleep(POLL_MS);
    const { state, reason, expires_at, notes } = await whileServerIsAway(() => api.terminalOutcome(token), retrying);
    if (state === 'refused') throw new TrainplaneError('unauthenticated', reason ?? 'The sign-in was refused.');
    if (state === 'waiting') continue;
    warn(notes);
    return { token, expiresAt: expires_at };
  }
}
