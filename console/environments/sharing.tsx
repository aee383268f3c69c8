import { useMutation, useQueryClient } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { ArtifactDetail, ShareChange } from '../../src/contract/api/registry.ts';
import { api } from '../api.ts';
import { Badge, Card } from '../ui/layout.tsx';
import { Problem } from '../ui/states.tsx';

export function Sharing({ environment }: { environment: ArtifactDetail }): ReactNode {
  const { owner, name, shared_with: grantees = [], may_evaluate: evaluators = [] } = environment;
  const queries = useQueryClient();
  const [user, setUser] = useState('');
  const [grant, setGrant] = useState<ShareChange['grant']>('train');
  const share = useMutation({
    mutationFn: (change: Partial<ShareChange>) =>
      api.share({ kind: 'environment', ref: `${owner}/${name}`, add: [], remove: [], ...change }),
    onSuccess: () => queries.invalidateQueries({ queryKey: ['environment'] }),
  });
  return (
    <Card title="Sharing">
      <p className="muted small">
        {grantees.length === 0 && 'Only you can use it. '}
        Sharing covers every version. Those who may evaluate see the held-out prompts as they do.
      </p>
      {grantees.map((grantee) => (
        <div key={grantee} className="spread">
          <span>
            <b>{grantee}</b> may train{evaluators.includes(grantee) && ' and evaluate'}
          </span>
          <button
            type="button"
            className="quiet"
            aria-label={`Stop sharing with ${grantee}`}
            onClick={() => share.mutate({ remove: [grantee] })}
          >
            Remove
          </button>
        </div>
      ))}
      <form
        className="toolbar"
        onSubmit={(event) => {
          event.preventDefault();
          share.mutate({ add: [user.trim()], grant }, { onSuccess: () => setUser('') });
        }}
      >
        <label className="field grow">
          <span>User, or "everyone"</span>
          <input required value={user} onChange={(event) => setUser(event.target.value)} />
        </label>
        <label className="field">
          <span>May</span>
          <select value={grant} onChange={(event) => setGrant(event.target.value as ShareChange['grant'])}>
            <option value="train">train</option>
            <option value="train+eval">also evaluate</option>
          </select>
        </label>
        <button type="submit" disabled={share.isPending}>
          Share
        </button>
      </form>
      {share.data?.warnings.map((warning) => (
        <p key={warning} role="alert" className="small">
          <Badge tone="warn">warning</Badge> {warning}
        </p>
      ))}
      <Problem error={share.error} />
    </Card>
  );
}
