export interface Mark {
  /** Null if the reply was cut off inside it. */
  content: string | null;
  start: number;
  end: number;
  kind: 'box' | 'hashes' | 'tag';
}

/** Each is read to its end, so a reply of nothing but marks must not have them all read. */
const LATEST = 50;
const LONGEST_BOX = 20_000;
const OPENING = /\\(?:boxed|fbox)(?: {0,3}\{| (?=[\w\\-]))|#{4,}/g;
/** With more text below it, a line such as "#### Step 3", "#### B. Paris" or "#### 第2步" is a Markdown heading. */
const HEADING =
  /^[^A-Za-z\d\\]{0,8}(?:\d{1,2}[.):] [^A-Za-z\d]{0,8})?[A-Za-z]{2}|\b[A-Z][a-z]|^\W{0,3}(?:[A-Z]|\d{1,2})[.):] |[第、]|\u20e3|^[\u4e00-\u9fff]{2}/;
const LABEL = /^\W{0,3}(?:final )?answer\b|^答案/i;

/** Each `\boxed{...}`, and the line after each `####`, in the text's order. */
export function marksIn(text: string): Mark[] {
  const openings = [...text.matchAll(OPENING)].slice(-LATEST);
  return openings.flatMap(({ 0: opening, index: start }) => {
    const from = start + opening.length;
    if (opening.startsWith('#')) return lineAfterHashes(text, start, from) ?? [];
    if (opening.endsWith('{')) return box(text, start, from);
    const content = /^[^\s$]*/.exec(text.slice(from))?.[0] ?? '';
    return { content, start, end: from + content.length, kind: 'box' };
  });
}

/** Each `<answer>` element. A lone one may lack its closing tag, which trainers often use as a stop string. */
export function tagsIn(text: string): Mark[] {
  if (!text.includes('>')) return [];
  const tags = [...text.matchAll(/<(\/?)answer>/gi)].slice(-2 * LATEST);
  const hasClosedOne = tags.some(([, slash]) => slash);
  return tags.flatMap(({ 0: tag, 1: slash, index: start }, position) => {
    const next = tags[position + 1];
    if (slash || (next ? !next[1] : hasClosedOne)) return [];
    const content = text.slice(start + tag.length, next?.index);
    return { content, start, end: next ? next.index + next[0].length : text.length, kind: 'tag' };
  });
}

function lineAfterHashes(text: string, start: number, from: number): Mark | undefined {
  const rest = text.slice(from).trim();
  const [line = ''] = rest.split('\n', 1);
  if (!line || LABEL.test(line) || (line !== rest && HEADING.test(line))) return undefined;
  return { content: line, start, end: text.indexOf(line, from) + line.length, kind: 'hashes' };
}

function box(text: string, start: number, from: number): Mark {
  let depth = 1;
  for (let index = from; index < Math.min(text.length, from + LONGEST_BOX); index++) {
    const character = text[index];
    if (character === '\\') index += 1;
    if (character === '{') depth += 1;
    if (character === '}') depth -= 1;
    if (depth === 0) return { content: text.slice(from, index), start, end: index + 1, kind: 'box' };
  }
  return { content: null, start, end: text.length, kind: 'box' };
}
