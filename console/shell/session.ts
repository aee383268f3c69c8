// All tabs share one cookie, so a sign-in in one tab changes who every other tab is.
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import type { Account } from '../../src/contract/api/accounts.ts';
import { ACCESS_MS } from '../api.ts';
import { ACCOUNT, isSignedOut } from './account.ts';

const tabs = new BroadcastChannel('session');

/** The account of this tab. If the user changes, the page is loaded anew, so that nothing of the last one's stays. */
export function useSession(): { account: UseQueryResult<Account>; hasChanged: boolean } {
  const account = useQuery({
    ...ACCOUNT,
    // Someone who is fetching a token from another window must come back to the same form.
    refetchOnWindowFocus: ({ state }) => !isSignedOut(state.error) && 'always',
    refetchInterval: ({ state }) => !isSignedOut(state.error) && ACCESS_MS,
  });
  const { refetch } = account;
  const user = isSignedOut(account.error) ? null : account.data?.name;
  const first = useRef(user);
  if (first.current === undefined) first.current = user;
  const hasChanged = user !== undefined && user !== first.current;

  useEffect(() => {
    if (hasChanged) location.reload();
    if (user === undefined || hasChanged) return;
    tabs.postMessage(user);
    tabs.onmessage = ({ data: theirs }) => void (theirs !== user && refetch());
  }, [user, hasChanged, refetch]);
  return { account, hasChanged };
}
