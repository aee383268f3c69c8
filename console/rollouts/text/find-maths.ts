export interface Piece {
  /** Exactly as it was written. The pieces of a text join up to that text. */
  source: string;
  /** Set for a formula. */
  tex?: string;
  isDisplay?: boolean;
}

const LONGEST_FORMULA = 2000;
/** The rest of a text stays as it is after so many marks that might open a formula or code. */
const MOST_MARKS = 4000;
const CLOSERS: Record<string, string> = { $$: '$$', $: '$', '\\[': '\\]', '\\(': '\\)' };

/** Splits a text into formulas and what lies between them. Code and prices are no formulas. */
export function findMaths(text: string): Piece[] {
  const pieces: Piece[] = [];
  const marks = /`+|^ {0,3}~~~|\\[\\$[(]|\$\$?|\\boxed\{|\\begin\{[a-z]{1,12}\*?\}/gm;
  let done = 0;
  for (let seen = 0, mark = marks.exec(text); mark && seen < MOST_MARKS; seen++, mark = marks.exec(text)) {
    const [opener, start] = [mark[0].trimStart(), mark.index];
    if (/^[`~]/.test(opener)) {
      marks.lastIndex = endOfCode(text, opener, marks.lastIndex);
      continue;
    }
    const formula = formulaAt(text.slice(start, start + LONGEST_FORMULA), opener, text[start - 1]);
    if (!formula) continue;
    if (start > done) pieces.push({ source: text.slice(done, start) });
    pieces.push(formula);
    done = start + formula.source.length;
    marks.lastIndex = done;
  }
  return done < text.length ? [...pieces, { source: text.slice(done) }] : pieces;
}

/** A fence that is never closed runs to the end, as in a reply that was cut off. A lone backtick is only itself. */
function endOfCode(text: string, opener: string, from: number): number {
  if (opener.length >= 3) {
    const end = text.indexOf(opener, from);
    return end < 0 ? text.length : end + opener.length;
  }
  const [line = ''] = text.slice(from, from + LONGEST_FORMULA).split('\n', 1);
  return line.includes(opener) ? from + line.indexOf(opener) + opener.length : from;
}

function formulaAt(ahead: string, opener: string, before = ''): Piece | undefined {
  if (opener === '\\boxed{') return bare(ahead.slice(0, endOfGroup(ahead)), false);
  if (opener.startsWith('\\begin')) {
    const closer = opener.replace('begin', 'end');
    return ahead.includes(closer) ? bare(ahead.slice(0, ahead.indexOf(closer) + closer.length), true) : undefined;
  }
  const closer = CLOSERS[opener];
  if (!closer) return undefined;
  let end = opener.length;
  while (end < ahead.length && !ahead.startsWith(closer, end)) end += ahead[end] === '\\' ? 2 : 1;
  const tex = ahead.slice(opener.length, end);
  if (end >= ahead.length || !tex.trim() || tex.includes('`')) return undefined;
  if (opener === '$' && !isBetweenDollars(before, tex, ahead[end + 1] ?? '')) return undefined;
  return { source: ahead.slice(0, end + closer.length), tex, isDisplay: opener === '$$' || opener === '\\[' };
}

/** The signs must hug the formula and stand clear of words, which rules out "$5 and $6", "5$" and "$HOME/$USER". */
function isBetweenDollars(before: string, tex: string, after: string): boolean {
  if (/\w/.test(before) || /[\d{(]/.test(after) || tex.includes('\n')) return false;
  // An amount that is followed by plain words is a price, wherever the next sign is.
  if (/^\d[\d.,]* [a-z]{2}[^\\^_=]*$/.test(tex)) return false;
  // Some models pad their formulas on both sides, as in "$ x^2 $".
  if (/^ .* $/.test(tex)) return /[\\^_=]/.test(tex) || /^ [a-zA-Z] $/.test(tex);
  return !/^\s|\s$/.test(tex) && !(/\w/.test(after) && /[^\w}]$/.test(tex));
}

function bare(source: string, isDisplay: boolean): Piece | undefined {
  return source ? { source, tex: source, isDisplay } : undefined;
}

/** Just past the brace that closes the first group, or 0. */
function endOfGroup(tex: string): number {
  let depth = 0;
  for (const { 0: token, index } of tex.matchAll(/\\.|[{}]/gs)) {
    if (token === '{') depth += 1;
    if (token === '}' && --depth === 0) return index + 1;
  }
  return 0;
}
