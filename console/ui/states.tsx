// What a view shows in place of its content.
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { TrainplaneError } from '../../src/contract/errors.ts';

interface LoadedProps<Data> {
  query: Pick<UseQueryResult<Data>, 'data' | 'error'> & { refetch(): unknown };
  children(data: Data): ReactNode;
}

/** What was loaded stays in view while the server is away, and goes once the server refuses it. */
export function Loaded<Data>({ query: { data, error, refetch }, children }: LoadedProps<Data>): ReactNode {
  const isRefused = error instanceof TrainplaneError && error.isRefusal;
  return (
    <>
      <Problem error={error} retry={() => refetch()} />
      {data !== undefined && !isRefused ? children(data) : !error && <Loading />}
    </>
  );
}

export function Loading({ label = 'Loading…' }: { label?: string }): ReactNode {
  return (
    <p className="loading" role="status">
      {label}
    </p>
  );
}

export function Problem({ error, retry }: { error?: Error | null; retry?(): unknown }): ReactNode {
  if (!error) return null;
  return (
    <div className="notice bad" role="alert">
      <p>{error.message}</p>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Empty({
  title,
  command,
  children,
}: {
  title: string;
  command?: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="empty">
      <h2>{title}</h2>
      {children && <p className="muted">{children}</p>}
      {command && <Command>{command}</Command>}
    </div>
  );
}

export function Command({ children }: { children: string }): ReactNode {
  return <code className="command">{children}</code>;
}
