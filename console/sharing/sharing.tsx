import { useMutation, useQuery, useQueryClient } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { ShareChange, Shares } from '../../src/contract/api/registry.ts';
import { api } from '../api.ts';
import { useAccount } from '../shell/account.ts';
import { Badge, Card } from '../ui/layout.tsx';
import { Loaded, Problem } from '../ui/states.tsx';
import { ShareForm } from './share-form.tsx';

type Kind = 'environment' | 'run';

const WHAT_IT_OPENS = {
  environment: 'Sharing covers every version. Those who may evaluate see the held-out prompts as they do.',
  run: "Its rollouts also need access to its environment, and an evaluation's log needs the right to evaluate.",
};

/** `of` is an environment's `owner/name`, or a run's id. Only its owner may ask for this. */
export function Sharing({ kind, of: ref }: { kind: Kind; of: string }): ReactNode {
  const mayChange = useAccount().role !== 'viewer';
  const queries = useQueryClient();
  const queryKey = ['shares', kind, ref];
  const query = useQuery({ queryKey, queryFn: () => api.shares(kind, ref) });
  const change = async (wanted: Partial<ShareChange>) => {
    const shares = await api.share({ kind, ref, add: [], remove: [], ...wanted });
    queries.setQueryData(queryKey, shares);
    return shares;
  };
  const share = useMutation({ mutationFn: change });
  const unshare = useMutation({ mutationFn: change });
  return (
    <Card title="Sharing">
      <Loaded query={query}>
        {(shares) => (
          <>
            <p className="muted small">
              {shares.shared_with.length === 0 && 'It is shared with nobody. '}
              {WHAT_IT_OPENS[kind]}
            </p>
            {shares.shared_with.map((grantee) => (
              <div key={grantee} className="spread">
                <span>
                  <b>{grantee}</b> may {kind === 'run' ? 'see it' : rightsOf(grantee, shares)}
                </span>
                {mayChange && (
                  <button
                    type="button"
                    className="quiet"
                    aria-label={`Stop sharing with ${grantee}`}
                    onClick={() => unshare.mutate({ remove: [grantee] })}
                  >
                    Remove
                  </button>
                )}
              </div>
            ))}
          </>
        )}
      </Loaded>
      <Problem error={unshare.error} />
      {mayChange && <ShareForm hasGrants={kind === 'environment'} share={share.mutateAsync} />}
      {share.data?.warnings.map((warning) => (
        <p key={warning} role="alert" className="small">
          <Badge tone="warn">warning</Badge> {warning}
        </p>
      ))}
    </Card>
  );
}

function rightsOf(grantee: string, { may_evaluate, evaluates_as }: Shares): string {
  if (may_evaluate.includes(grantee)) return 'train and evaluate';
  const through = evaluates_as.find((one) => one.grantee === grantee)?.through;
  return through ? `train, and evaluate because ${through} may` : 'train';
}
