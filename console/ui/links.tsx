import { Fragment, type ReactNode } from 'react';
import { Link } from 'react-router';
import { runPage } from '../../src/contract/console-path.ts';
import { type Changes, queryOf } from './address.ts';

export function pathWith(path: string, query: Changes): string {
  return `${path}?${queryOf(query)}`.replace(/\?$/, '');
}

export function runTab(runId: string, tab: string, query: Changes = {}): string {
  return pathWith(`${runPage(runId)}/${tab}`, query);
}

export function RunLink({ id }: { id: string }): ReactNode {
  return (
    <Link className="mono" to={runPage(id)}>
      {id}
    </Link>
  );
}

/** `of` is `owner/name@version`. */
export function EnvironmentLink({ of, children = of }: { of: string; children?: ReactNode }): ReactNode {
  const [name, version] = of.split('@');
  return <Link to={pathWith(`/environments/${name}`, { version })}>{children}</Link>;
}

export function EnvironmentLinks({ of }: { of: { ref: string }[] }): ReactNode {
  return of.map(({ ref }, position) => (
    <Fragment key={ref}>
      {position > 0 && ', '}
      <EnvironmentLink of={ref} />
    </Fragment>
  ));
}
