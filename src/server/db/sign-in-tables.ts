import type { Time } from './columns.ts';

export interface SignInTables {
  tokens: {
    id: string;
    owner: string;
    hash: string;
    label: string;
    created_at: Time;
    expires_at: Time | null;
    last_used_at: Time | null;
  };
  /** A browser's cookie, or a ticket that can be traded for one. */
  sessions: { hash: string; kind: 'ticket' | 'cookie'; token_hash: string; expires_at: Time };
}
