import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link, useParams } from 'react-router';
import { ACCESS_MS, api } from '../api.ts';
import { Sharing } from '../sharing/sharing.tsx';
import { useAddress } from '../ui/address.ts';
import { optionsOf, SelectField } from '../ui/fields.tsx';
import { bytes, count } from '../ui/format.ts';
import { Card, Code, Facts, PageTitle, When } from '../ui/layout.tsx';
import { pathWith, RunLink } from '../ui/links.tsx';
import { Loaded } from '../ui/states.tsx';
import { Checks } from './checks.tsx';
import { Tasks } from './tasks.tsx';

export function EnvironmentPage(): ReactNode {
  const { owner, name } = useParams();
  const version = useAddress().text('version');
  const wanted = `${owner}/${name}${version ? `@${version}` : ''}`;
  const query = useQuery({
    queryKey: ['environment', wanted],
    queryFn: () => api.artifact('environment', wanted),
    refetchInterval: ACCESS_MS,
  });
  return (
    <Loaded query={query}>
      {(environment) => {
        const { ref, splits, produced_by: producer } = environment;
        const isOwner = environment.shared_with !== undefined;
        const current = `${environment.owner}/${name}`;
        return (
          <>
            <PageTitle title={current}>
              <Link className="button" to={pathWith('/runs', { search: ref })}>
                Its runs
              </Link>
              {Boolean(splits?.eval) && (
                <Link className="button" to={pathWith('/evaluations', { environment: ref })}>
                  Leaderboard
                </Link>
              )}
            </PageTitle>
            <div className="toolbar roomy">
              <SelectField
                name="version"
                label="Version"
                options={optionsOf(environment.versions)}
                resets={['offset']}
              />
              <Facts
                inline
                of={{
                  Published: <When time={environment.created_at} />,
                  'Published by': producer && <RunLink id={producer} />,
                  Size: `${count(environment.files, 'file')}, ${bytes(environment.bytes)}`,
                  Digest: <span className="mono">{environment.digest}</span>,
                }}
              />
            </div>
            {environment.warnings.length > 0 && (
              <div className="notice warn">
                <p>{environment.warnings.join('\n')}</p>
              </div>
            )}
            <div className="columns main-and-side">
              <Tasks environment={environment} isOwner={isOwner} />
              <div className="stack">
                <Checks checked={environment.checked} isOwner={isOwner} />
                {isOwner && <Sharing kind="environment" of={current} />}
                <Card title="Manifest">
                  <Code value={environment.manifest} />
                </Card>
              </div>
            </div>
          </>
        );
      }}
    </Loaded>
  );
}
