// Signing in through the team's provider: the way there, and the page that it sends the browser back to.
import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { Arrival, Departure } from '../../src/contract/api/sign-in.ts';
import { CALLBACK_PAGE } from '../../src/contract/console-path.ts';
import { api } from '../api.ts';
import { Loading, Problem } from '../ui/states.tsx';

/** Kept for this tab, so that "Try again" leads back to the page that was asked for. */
const CAME_FROM = 'sign-in-from';

export const currentPage = () => location.pathname + location.search + location.hash;

export function useDeparture() {
  return useMutation({
    mutationFn: (departure: Departure) => api.beginSignIn(departure),
    onSuccess: ({ url }) => {
      sessionStorage.setItem(CAME_FROM, currentPage());
      location.assign(url);
    },
  });
}

/** Hands the provider's answer to the server, if this page was loaded with one. */
export async function finishSignIn(): Promise<Arrival | Error | undefined> {
  if (location.pathname !== CALLBACK_PAGE) return undefined;
  const query = location.search;
  history.replaceState(null, '', CALLBACK_PAGE);
  const arrival = await api.finishSignIn(query).catch((error: Error) => error);
  if (arrival instanceof Error || arrival.is_terminal || arrival.notes.length > 0) return arrival;
  history.replaceState(null, '', arrival.return_to);
  return undefined;
}

export function SignInCard({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <main className="sign-in card stack">
      <img src="/assets/icon.svg" alt="" width="36" height="36" />
      <h1>{title}</h1>
      {children}
    </main>
  );
}

export function ArrivalPage({ arrival }: { arrival?: Arrival | Error }): ReactNode {
  if (!arrival) return <Loading />;
  if (arrival instanceof Error) {
    return (
      <SignInCard title="You were not signed in">
        <Problem error={arrival} />
        <a href={location.origin + (sessionStorage.getItem(CAME_FROM) ?? '/')}>Try again</a>
      </SignInCard>
    );
  }
  const { user, notes, is_terminal, return_to } = arrival;
  return (
    <SignInCard title={`${is_terminal ? 'Your terminal is signed' : 'Signed'} in as ${user}`}>
      {notes.map((note) => (
        <p key={note} className="notice warn" role="status">
          {note}
        </p>
      ))}
      {is_terminal ? <p className="muted">You can close this tab.</p> : <a href={return_to}>Continue</a>}
    </SignInCard>
  );
}

/** The code is never in the link, so one click on a stranger's link cannot sign their terminal in. */
export function TerminalPage(): ReactNode {
  const [code, setCode] = useState('');
  const departure = useDeparture();
  return (
    <SignInCard title="Sign in a terminal">
      <Problem error={departure.error} />
      <p className="muted">
        Type the code that your own "tp login" shows. If someone sent you a code, stop: it would let them act as you.
      </p>
      <form
        className="toolbar"
        onSubmit={(event) => {
          event.preventDefault();
          departure.mutate({ code });
        }}
      >
        <label className="field grow">
          <span>Code</span>
          <input required autoComplete="off" value={code} onChange={(event) => setCode(event.target.value)} />
        </label>
        <button type="submit" className="primary" disabled={departure.isPending}>
          Confirm
        </button>
      </form>
    </SignInCard>
  );
}
