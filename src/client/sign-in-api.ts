import type { SignIn, Ticket } from '../contract/api/sessions.ts';
import type {
  Arrival,
  Departure,
  Identity,
  SignInOptions,
  Terminal,
  TerminalOutcome,
} from '../contract/api/sign-in.ts';
import type { IssuedToken, NewToken, Token } from '../contract/api/tokens.ts';
import { type JsonTransport, segment, verbsOf } from './calls.ts';

/** Tokens, sessions and signing in through a provider. */
export function signInApi(http: JsonTransport) {
  const { get, post, remove } = verbsOf(http);
  return {
    ticket: () => post<Ticket>('/api/tickets'),
    signIn: (proof: SignIn) => post<{ ok: true }>('/api/session', proof),
    signOut: () => remove('/api/session'),

    signInOptions: () => get<SignInOptions>('/api/sign-in'),
    beginSignIn: (departure: Departure) => post<{ url: string }>('/api/sign-in/begin', departure),
    finishSignIn: (query: string) => post<Arrival>('/api/sign-in/finish', { query }),
    openTerminal: (machine: string) => post<Terminal>('/api/sign-in/terminals', { machine }),
    terminalOutcome: (token: string) => post<TerminalOutcome>('/api/sign-in/terminals/outcome', { token }),

    identities: () => get<Identity[]>('/api/identities'),
    linkIdentity: (user: string, subject: string) =>
      http.json<Identity>('PUT', `/api/identities/${segment(user)}`, { body: { subject } }),
    unlinkIdentity: (user: string) => remove(`/api/identities/${segment(user)}`),

    tokens: (user?: string) => get<Token[]>('/api/tokens', { user }),
    issueToken: (request: NewToken) => post<IssuedToken>('/api/tokens', request),
    revokeToken: (id: string) => remove(`/api/tokens/${segment(id)}`),
  };
}
