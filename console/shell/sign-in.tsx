import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { api } from '../api.ts';
import { Command, Problem } from '../ui/states.tsx';
import { currentPage, SignInCard, useDeparture } from './provider.tsx';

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
  const provider = useQuery({ queryKey: ['sign-in'], queryFn: api.signInOptions }).data?.provider;
  const departure = useDeparture();
  return (
    <SignInCard title="Sign in to Trainplane">
      <Problem error={signIn.error ?? departure.error ?? ticketProblem} />
      {provider && (
        <button
          type="button"
          className="primary"
          disabled={departure.isPending}
          onClick={() => departure.mutate({ return_to: currentPage() })}
        >
          Sign in with {provider}
        </button>
      )}
      <p className="muted">{provider ? 'Or run' : 'Run'} this in a terminal:</p>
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
        <button type="submit" className={provider ? undefined : 'primary'} disabled={signIn.isPending}>
          Sign in
        </button>
      </form>
    </SignInCard>
  );
}
