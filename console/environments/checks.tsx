import type { ReactNode } from 'react';
import type { SavedChecks } from '../../src/contract/api/checks.ts';
import { count, sentence } from '../ui/format.ts';
import { Badge, Card, When } from '../ui/layout.tsx';

const TONES = { failed: 'bad', skipped: 'plain', passed: 'good' } as const;
const ORDER = Object.keys(TONES);

/** What `tp env check --save` found in this version, failures first. */
export function Checks({ checked, isOwner }: { checked: SavedChecks | undefined; isOwner: boolean }): ReactNode {
  if (!checked)
    return (
      <Card title="Checks">
        <p className="muted">
          No results are saved for this version.{' '}
          {isOwner
            ? 'To test its verifier and look for shortcuts, run this in its folder:'
            : 'Its owner can save them with:'}{' '}
          <code className="command">tp env check --save</code>
        </p>
      </Card>
    );
  const checks = [...checked.checks].sort((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
  return (
    <Card title="Checks">
      {checked.limit && <p>They tried at most {count(checked.limit, 'task')} of each split.</p>}
      <ul className="checks">
        {checks.map(({ name, status, message }) => {
          const outcome = (
            <>
              {sentence(name)} <Badge tone={TONES[status]}>{status}</Badge>
            </>
          );
          return (
            <li key={name}>
              {message === undefined ? (
                outcome
              ) : (
                <details open={status === 'failed'}>
                  <summary>{outcome}</summary>
                  {[...new Set(message.split('\n'))].map((line) => (
                    <p key={line}>{line}</p>
                  ))}
                </details>
              )}
            </li>
          );
        })}
      </ul>
      <p className="muted">
        {checked.checked_by} ran these on their own machine, <When time={checked.checked_at} />. A pass does not prove
        that the verifier has no shortcut.{!isOwner && ' Only the owner sees the findings, which may quote answers.'}
      </p>
    </Card>
  );
}
