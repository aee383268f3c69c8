import { type ReactNode, useId } from 'react';
import { ago, asText } from './format.ts';

export function PageTitle({
  title,
  beside,
  children,
}: {
  title: string;
  beside?: ReactNode;
  children?: ReactNode;
}): ReactNode {
  return (
    <header className="spread">
      <title>{`${title} · Trainplane`}</title>
      <div className="row">
        <h1>{title}</h1>
        {beside}
      </div>
      <div className="row">{children}</div>
    </header>
  );
}

export function Card({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }): ReactNode {
  const id = useId();
  return (
    <section className="card stack tight" aria-labelledby={id}>
      <header className="spread">
        <h2 id={id}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** Facts with no value are left out. `inline` sets them side by side. */
export function Facts({ of, inline }: { of: Record<string, ReactNode>; inline?: boolean }): ReactNode {
  const known = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl className={inline ? 'facts inline' : 'facts'}>
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Code({ value }: { value: unknown }): ReactNode {
  return (
    <pre className="code">
      <Value of={value} />
    </pre>
  );
}

/** Any value as text. An empty or blank string is named, since it would otherwise look like no value at all. */
export function Value({ of }: { of: unknown }): ReactNode {
  const text = asText(of);
  if (text.trim()) return text;
  return <span className="muted">{text ? `(only white space: ${JSON.stringify(text)})` : '(empty)'}</span>;
}

export function Folded({ title, value }: { title: string; value: unknown }): ReactNode {
  return (
    <details>
      <summary>{title}</summary>
      <Code value={value} />
    </details>
  );
}

export type Tone = 'good' | 'bad' | 'warn' | 'live' | 'plain';

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function When({ time }: { time: string }): ReactNode {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {ago(time)}
    </time>
  );
}
