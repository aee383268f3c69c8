import type { Json, Time } from './columns.ts';

export interface TokenRow {
  id: string;
  owner: string;
  hash: string;
  label: string;
  created_at: Time;
  expires_at: Time | null;
  last_used_at: Time | null;
  /** Set if it rests on the provider's word: it came from a sign-in, or was issued with a token that did. */
  origin: 'console' | 'terminal' | 'derived' | null;
}

/** A browser that has gone to the provider, and has not come back yet. */
export interface BrowserSignInRow {
  /** Of the cookie that the browser was given. */
  hash: string;
  state: string;
  nonce: string;
  verifier: string;
  redirect_uri: string;
  return_to: string;
  /** The `hash` of the terminal that it signs in, in place of the browser itself. */
  terminal: string | null;
  expires_at: Time;
}

export interface SignInTables {
  tokens: TokenRow;
  /** A browser's cookie, or a ticket that can be traded for one. */
  sessions: { hash: string; kind: 'ticket' | 'cookie'; token_hash: string; expires_at: Time };
  /** Which user a person at the provider is. */
  identities: { issuer: string; subject: string; owner: string; created_at: Time };
  /** The groups that a sign-in made, each with the one claimed name that gives membership of it. */
  claimed_groups: { name: string; claim: string };
  browser_sign_ins: BrowserSignInRow;
  /** A `tp login` that waits. `hash` is that of the token which it holds, and which is not valid yet. */
  terminal_sign_ins: { hash: string; code: string; label: string; outcome: Json | null; expires_at: Time };
}
