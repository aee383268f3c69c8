import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link, NavLink, Outlet, ScrollRestoration, useRouteError } from 'react-router';
import { messageOf } from '../../src/contract/errors.ts';
import { api } from '../api.ts';
import { Empty, Loaded, Problem } from '../ui/states.tsx';
import { isSignedOut } from './account.ts';
import { useSession } from './session.ts';
import { SignIn } from './sign-in.tsx';
import { ThemeButton } from './theme-button.tsx';

export function Shell({ ticketProblem }: { ticketProblem?: Error }): ReactNode {
  const { account, hasChanged } = useSession();
  const signOut = useMutation({ mutationFn: api.signOut, onSuccess: () => location.reload() });
  if (hasChanged) return null;
  if (isSignedOut(account.error)) return <SignIn ticketProblem={ticketProblem} />;
  return (
    <>
      <a className="skip" href="#content">
        Skip to the content
      </a>
      <header className="top">
        <Link to="/runs" className="brand">
          <img src="/assets/icon.svg" alt="" width="22" height="22" />
          Trainplane
        </Link>
        <nav aria-label="Sections">
          <NavLink to="/runs">Runs</NavLink>
          <NavLink to="/evaluations">Evaluations</NavLink>
          <NavLink to="/environments">Environments</NavLink>
          <NavLink to="/team">Team</NavLink>
        </nav>
        <div className="row account">
          <span className="muted clip">{account.data?.name}</span>
          <ThemeButton />
          <button type="button" className="quiet" onClick={() => signOut.mutate()}>
            Sign out
          </button>
        </div>
      </header>
      <main id="content" className="page stack">
        <Problem error={signOut.error} />
        <Loaded query={account}>{() => <Outlet />}</Loaded>
      </main>
      <ScrollRestoration />
    </>
  );
}

export function NoSuchPage(): ReactNode {
  return (
    <Empty title="There is no such page">
      <Link to="/runs">Go to the runs</Link>
    </Empty>
  );
}

export function Crashed(): ReactNode {
  const message = `This page could not be shown (${messageOf(useRouteError())}).`;
  return <Problem error={new Error(message)} retry={() => location.reload()} />;
}
