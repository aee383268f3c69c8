import type { SignIn, Ticket } from '../contract/api/sessions.ts';
import type { IssuedToken, Token } from '../contract/api/tokens.ts';
import { type JsonTransport, segment, verbsOf } from './calls.ts';

/** Tokens and sessions. */
export function signInApi(http: JsonTransport) {
  const { get, post, remove } = verbsOf(http);
  return {
    ticket: () => post<Ticket>('/api/tickets'),
    signIn: (proof: SignIn) => post<{ ok: true }>('/api/session', proof),
    signOut: () => remove('/api/session'),

    tokens: (user?: string) => get<Token[]>('/api/tokens', { user }),
    issueToken: (request: { user?: string; label?: string }) => post<IssuedToken>('/api/tokens', request),
    revokeToken: (id: string) => remove(`/api/tokens/${segment(id)}`),
  };
}
