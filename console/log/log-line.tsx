import type Anser from 'anser';
import { type CSSProperties, memo, type ReactNode } from 'react';
import { shownLine } from '../../src/text/terminal.ts';
import { colouredParts } from './coloured-parts.ts';

const LONGEST_SHOWN = 20_000;

/** A terminal's own sixteen colours, by the RGB that the parser gives them, are too dim on our background. */
const READABLE: Record<string, string> = {
  '0, 0, 0': '125, 134, 150',
  '85, 85, 85': '139, 148, 163',
  '187, 0, 0': '255, 123, 114',
  '0, 187, 0': '86, 211, 100',
  '187, 187, 0': '227, 179, 65',
  '0, 0, 187': '121, 170, 255',
  '85, 85, 255': '150, 190, 255',
  '187, 0, 187': '210, 168, 255',
  '0, 187, 187': '86, 212, 221',
};

export const LogLine = memo(
  ({ text, number, isMarked }: { text: string; number: number; isMarked: boolean }): ReactNode => {
    const shown = shownLine(text);
    const parts = colouredParts(shown.slice(0, LONGEST_SHOWN));
    return (
      <div className={isMarked ? 'line marked' : 'line'} data-line={number}>
        <span>
          {parts.map((part, index) => (
            <span key={index} style={styleOf(part)}>
              {part.content}
            </span>
          ))}
          {shown.length > LONGEST_SHOWN && <i> … "tp job logs" prints the rest of this line.</i>}
        </span>
      </div>
    );
  },
);

function styleOf({ fg, bg, decorations = [] }: Anser.AnserJsonEntry): CSSProperties {
  return {
    color: fg ? `rgb(${bg ? fg : (READABLE[fg] ?? fg)})` : undefined,
    background: bg ? `rgb(${bg})` : undefined,
    fontWeight: decorations.includes('bold') ? 700 : undefined,
    fontStyle: decorations.includes('italic') ? 'italic' : undefined,
    opacity: decorations.includes('dim') ? 0.7 : undefined,
    textDecoration: decorations.includes('underline') ? 'underline' : undefined,
  };
}
