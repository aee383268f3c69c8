export interface Passage {
  text: string;
  kind: 'said' | 'reasoning' | 'unclosed';
}

const [OPEN, CLOSE] = ['<think>', '</think>'];
const MOST_BLOCKS = 50;

/** Splits a reply into what it thought and what it said. An opening tag within a sentence is left alone. */
export function findReasoning(reply: string): Passage[] {
  const passages: Passage[] = [];
  let rest = reply;
  // Many chat templates put the opening tag in the prompt, so the reply has only the closing one.
  const firstClose = rest.indexOf(CLOSE);
  if (firstClose >= 0 && rest[firstClose - 1] !== '`' && !rest.slice(0, firstClose).includes(OPEN)) {
    passages.push({ kind: 'reasoning', text: rest.slice(0, firstClose) });
    rest = rest.slice(firstClose + CLOSE.length);
  }
  for (let blocks = 0; blocks < MOST_BLOCKS; blocks++) {
    const opening = /(?:^|[\n>])[ \t]{0,8}<think>/.exec(rest);
    if (!opening) break;
    const start = opening.index + opening[0].length;
    const end = rest.indexOf(CLOSE, start);
    passages.push({ kind: 'said', text: rest.slice(0, start - OPEN.length) });
    passages.push(
      end < 0 ? { kind: 'unclosed', text: rest.slice(start) } : { kind: 'reasoning', text: rest.slice(start, end) },
    );
    rest = end < 0 ? '' : rest.slice(end + CLOSE.length);
  }
  if (passages.length === 0) return [{ kind: 'said', text: reply }];
  return [...passages, { kind: 'said' as const, text: rest }]
    .map(({ kind, text }) => ({ kind, text: text.trim() }))
    .filter(({ kind, text }) => text || kind !== 'said');
}
