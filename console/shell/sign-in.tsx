import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { api } from '../api.ts';
import { Command, Problem } from '../ui/states.tsx';

const ticketInAddress = () => new URLSearchParams(location.hash.slice(1)).get('ticket');

/** Trades the ticket in a link from `tp console` for a cookie. Gives what went wrong, if anything did. */
export async function redeemTicket(): Promise<Error | undefined> {
  // Pasting such a link into a tab that shows the console loads nothing.
  addEventListener('hashchange', () => ticketInAddress() && location.reload());
  const ticket = ticketInAddress();
  if (!ticket) return undefined;
  history.replaceState(null, '', location.pathname + location.search);
  return api.signIn({ ticket }).then(
    () => undefined,
    (error: Error) => error,
  );
}

export function SignIn({ ticketProblem }: { ticketProblem?: Error }): ReactNode {
  const [token, setToken] = useState('');
  const signIn = useMutation({
    mutationFn: () => api.signIn({ token: token.trim() }),
    onSuccess: () => location.reload(),
  });
  return (
    <main className="sign-in card stack">
      <img src="/assets/icon.svg" alt="" width="36" height="36" />
      <h1>Sign in to Trainplane</h1>
      <Problem error={signIn.error ?? ticketProblem} />
      <p className="muted">Run this in a terminal:</p>
      <Command>tp console</Command>
      <form
        className="toolbar"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate();
        }}
      >
        <label className="field grow">
          <span>Or paste a token</span>
          <input
            type="password"
            required
            autoComplete="off"
            value={token}
            onChange={(event) => setToken(event.target.value)}
          />
        </label>
        <button type="submit" className="primary" disabled={signIn.isPending}>
          Sign in
        </button>
      </form>
    </main>
  );
}
