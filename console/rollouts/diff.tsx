// biome-ignore-all lint/suspicious/noArrayIndexKey: the lines of a diff never change places
import type { ReactNode } from 'react';

export interface Lines {
  kind: 'file' | 'hunk' | 'added' | 'removed' | 'kept';
  text: string;
}

export function Diff({ lines }: { lines: Lines[] }): ReactNode {
  return (
    <pre className="diff">
      {lines.map(({ kind, text }, index) => (
        <span key={index} className={kind}>
          {text}
        </span>
      ))}
    </pre>
  );
}

/** A hunk's lines are counted, since a removed line that starts with "--" looks just like a file's header. */
export function linesOfDiff(diff: string): Lines[] {
  const runs: Lines[] = [];
  let left = 0;
  for (const text of diff.split(/(?<=\n)/)) {
    const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(text);
    let kind: Lines['kind'] = text.startsWith('\\') ? 'hunk' : 'file';
    if (hunk) [kind, left] = ['hunk', Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1)];
    else if (left > 0 && kind === 'file') {
      kind = text.startsWith('+') ? 'added' : text.startsWith('-') ? 'removed' : 'kept';
      left -= kind === 'kept' ? 2 : 1;
    }
    const last = runs.at(-1);
    if (last?.kind === kind) last.text += text;
    else runs.push({ kind, text });
  }
  return runs;
}

/** A whole text as the lines that an edit added or removed. */
export function linesOfEdit(kind: 'added' | 'removed', text: string): Lines[] {
  const lines = text.replace(/\n$/, '').split('\n');
  return text ? [{ kind, text: lines.map((line) => `${kind === 'added' ? '+' : '-'}${line}\n`).join('') }] : [];
}
