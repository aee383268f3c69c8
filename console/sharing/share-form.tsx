import { type ReactNode, useState } from 'react';
import type { ShareChange } from '../../src/contract/api/registry.ts';
import { messageOf } from '../../src/contract/errors.ts';
import { NAME } from '../../src/contract/reference.ts';
import { Input } from '../ui/input.tsx';

interface Props {
  hasGrants: boolean;
  share(change: Partial<ShareChange>): Promise<unknown>;
}

export function ShareForm({ hasGrants, share }: Props): ReactNode {
  const [text, setText] = useState('');
  const [grant, setGrant] = useState<ShareChange['grant']>('train');
  const [problem, setProblem] = useState<string>();

  const submit = async () => {
    const add = text.match(/[^\s,]+/g) ?? [];
    const objection = objectionTo(add);
    setProblem(objection);
    if (objection) return;
    await share({ add, grant: hasGrants ? grant : undefined });
    // The right to evaluate shows held-out prompts, so it is chosen anew for each name.
    setText('');
    setGrant('train');
  };

  return (
    <form
      className="toolbar"
      onSubmit={(event) => {
        event.preventDefault();
        submit().catch((error) => setProblem(messageOf(error)));
      }}
    >
      <Input
        label='Users, groups, or "everyone"'
        className="grow"
        problem={problem}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      {hasGrants && (
        <label className="field">
          <span>May</span>
          <select value={grant} onChange={(event) => setGrant(event.target.value as ShareChange['grant'])}>
            <option value="train">train</option>
            <option value="train+eval">also evaluate</option>
          </select>
        </label>
      )}
      <button type="submit">Share</button>
    </form>
  );
}

function objectionTo(names: string[]): string | undefined {
  if (names.length === 0) return 'Type a name, or several with commas between them.';
  const wrong = names.find((name) => !NAME.test(name));
  if (wrong === undefined) return undefined;
  return NAME.test(wrong.toLowerCase())
    ? `Names are in lower case. Did you mean ${wrong.toLowerCase()}?`
    : `"${wrong}" is not the name of a user or a group.`;
}
