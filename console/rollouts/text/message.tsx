// biome-ignore-all lint/suspicious/noArrayIndexKey: the parts of a text never change places
import { type ReactNode, useMemo, useState } from 'react';
import { useAddress } from '../../ui/address.ts';
import { count } from '../../ui/format.ts';
import { findMaths } from './find-maths.ts';
import { findReasoning, type Passage } from './find-reasoning.ts';
import { Formula } from './formula.tsx';

interface MessageProps {
  speaker: string;
  /** Only the policy's reasoning is folded. A prompt that has the tags is describing them. */
  kind: 'given' | 'policy';
  text: string;
  /** What the trainer sent apart from the text. */
  reasoning?: string;
  children?: ReactNode;
}

export function Message({ speaker, kind, text, reasoning, children }: MessageProps): ReactNode {
  const address = useAddress();
  const isSource = address.text('text') === 'source';
  const { passages, isFormatted } = useMemo(() => {
    const passages: Passage[] = kind === 'policy' ? findReasoning(text) : [{ kind: 'said', text }];
    return {
      passages,
      isFormatted: passages.some((one) => one.kind !== 'said' || findMaths(one.text).some(({ tex }) => tex)),
    };
  }, [kind, text]);
  return (
    <div className={`turn ${kind}`}>
      <div className="spread">
        <small>{speaker}</small>
        {isFormatted && (
          <button
            type="button"
            className="source"
            aria-pressed={isSource}
            title="Show every message exactly as it was written"
            onClick={() => address.change({ text: isSource ? undefined : 'source' })}
          >
            Source
          </button>
        )}
      </div>
      {reasoning && <Reasoning text={reasoning} note="which no verifier saw" isSource={isSource} />}
      {!text && !reasoning && <p className="muted">(empty)</p>}
      {text &&
        (isSource ? (
          <pre dir="auto">{text}</pre>
        ) : (
          passages.map(({ kind, text }, index) =>
            kind === 'said' ? (
              <Prose key={index} text={text} />
            ) : (
              <Reasoning key={index} text={text} note={kind === 'unclosed' ? 'never closed' : undefined} />
            ),
          )
        ))}
      {children}
    </div>
  );
}

function Reasoning({ text, note, isSource }: { text: string; note?: string; isSource?: boolean }): ReactNode {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <details className="reasoning" onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>
        Reasoning{note && `, ${note}`} · {count(text.length, 'character')}
      </summary>
      {isOpen && !isSource ? <Prose text={text} /> : <pre dir="auto">{text}</pre>}
    </details>
  );
}

function Prose({ text }: { text: string }): ReactNode {
  const pieces = useMemo(() => findMaths(text), [text]);
  return (
    <p dir="auto">
      {pieces.map(({ source, tex, isDisplay }, index) =>
        tex ? <Formula key={`${index} ${source}`} source={source} tex={tex} isDisplay={isDisplay} /> : source,
      )}
    </p>
  );
}
