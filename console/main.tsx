import { QueryCache, QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { createBrowserRouter, Navigate } from 'react-router';
import { RouterProvider } from 'react-router/dom';
import { CALLBACK_PAGE, TERMINAL_PAGE } from '../src/contract/console-path.ts';
import { EnvironmentPage } from './environments/environment-page.tsx';
import { EnvironmentsPage } from './environments/environments-page.tsx';
import { ComparePage } from './evaluations/compare-page.tsx';
import { CurvesPage } from './evaluations/curves.tsx';
import { LeaderboardPage } from './evaluations/leaderboard-page.tsx';
import { RunPage } from './runs/run-page.tsx';
import { RunsPage } from './runs/runs-page.tsx';
import { ACCOUNT, isSignedOut } from './shell/account.ts';
import { ArrivalPage, finishSignIn, TerminalPage } from './shell/provider.tsx';
import { Crashed, NoSuchPage, Shell } from './shell/shell.tsx';
import { redeemTicket } from './shell/sign-in.tsx';
import { SweepPage } from './sweeps/sweep-page.tsx';
import { TeamPage } from './team/team-page.tsx';

const queries: QueryClient = new QueryClient({
  // The server is often on this machine, so being offline says nothing about reaching it.
  defaultOptions: {
    queries: { retry: false, networkMode: 'always', gcTime: 60_000 },
    mutations: { networkMode: 'always' },
  },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      if (isSignedOut(error) && queryKey[0] !== ACCOUNT.queryKey[0]) void queries.invalidateQueries(ACCOUNT);
    },
  }),
});

const arrival = await finishSignIn();
const ticketProblem = await redeemTicket();
const pages = [
  { index: true, element: <Navigate to="/runs" replace /> },
  { path: 'runs', element: <RunsPage /> },
  { path: 'runs/:id/:tab?', element: <RunPage /> },
  { path: 'sweeps/:id', element: <SweepPage /> },
  { path: 'evaluations', element: <LeaderboardPage /> },
  { path: 'evaluations/compare', element: <ComparePage /> },
  { path: 'evaluations/curves', element: <CurvesPage /> },
  { path: 'environments', element: <EnvironmentsPage /> },
  { path: 'environments/:owner/:name', element: <EnvironmentPage /> },
  { path: 'team', element: <TeamPage /> },
  { path: '*', element: <NoSuchPage /> },
];
const router = createBrowserRouter([
  { path: CALLBACK_PAGE, element: <ArrivalPage arrival={arrival} /> },
  { path: TERMINAL_PAGE, element: <TerminalPage /> },
  { element: <Shell ticketProblem={ticketProblem} />, children: [{ errorElement: <Crashed />, children: pages }] },
]);

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <RouterProvider router={router} />
  </QueryClientProvider>,
);
