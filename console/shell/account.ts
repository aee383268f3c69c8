import { queryOptions, useSuspenseQuery } from '@tanstack/react-query';
import type { Account } from '../../src/contract/api/accounts.ts';
import { TrainplaneError } from '../../src/contract/errors.ts';
import { api } from '../api.ts';

export const ACCOUNT = queryOptions({ queryKey: ['account'], queryFn: api.account, staleTime: 60_000 });

/** The shell shows no page until it has loaded this. */
export function useAccount(): Account {
  return useSuspenseQuery(ACCOUNT).data;
}

/** Whether the reader is the owner, or a member of the group that is. */
export function useOwns(owner: string): boolean {
  const { name, groups } = useAccount();
  return owner === name || groups.includes(owner);
}

export function isSignedOut(error: unknown): boolean {
  return error instanceof TrainplaneError && error.code === 'unauthenticated';
}
