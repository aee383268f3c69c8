// A prompt of several lines is often copied with something between its lines: the mark of a quote or a comment, or the
// quotes and commas of a list of strings. A prompt may have such marks of its own, so the text is searched both ways.

export interface Line {
  number: number;
  text: string;
}

const DEEPEST_QUOTE = 4;
/** Stands for a line break that does not start a line of the file. */
const SOFT_BREAK = '\v';
const ESCAPED_BREAK = /\\(?:r\\{1,4})?n/g;
const HTML_BREAK = /<br\s{0,8}\/?>/gi;
/** A sign before a digit is not a mark. */
const MARK = /^[ \t]{0,200}(>+|#+['|:]?|\/\/[/!]*|--+|%+|;+|[|│!]|[-+*•](?!\d))/;
const MARKED_LINE = /[\n\v][ \t]{0,200}[->#/%;|│!+*•]/;
/** Between two strings that are on two lines, or of which the first ends a line. */
const JOINT_OF_LINES =
  /(?<!["'\\])["'][ ,+\\]{0,8}\n[ \t+]{0,200}[fr]?["'](?!["']{2})|\v["'][ ,+]{1,8}[fr]?["']|\n[ \t]{0,200}"",?(?=\n)/g;
/** Between two strings of a list on one line. The second has several words, which a key or a name has not. */
const JOINTS_IN_A_LINE = [/(?<!\\)", ?"(?=[^"\n ]{0,80} )/g, /(?<!\\)', ?'(?=[^'\n ]{0,80} )/g];

/** The passages that read differently without what wraps their lines. Most texts have none. */
export function* unwrappedPassages(written: string, firstLine = 1): Generator<Line[]> {
  yield* withoutWrapping(written, firstLine);
  const broken = written.replace(HTML_BREAK, (tag) => (tag.includes('\n') ? tag.replace(/[^\n]/g, '') : SOFT_BREAK));
  if (broken === written) return;
  yield numbered(broken, firstLine);
  yield* withoutWrapping(broken, firstLine);
}

function* withoutWrapping(written: string, firstLine: number): Generator<Line[]> {
  const text = written.includes('\\') ? written.replace(ESCAPED_BREAK, SOFT_BREAK) : written;
  // What looks like an escaped line break may be the prompt's own, as in LaTeX's "\neq", and then no mark follows it.
  for (const reading of text === written ? [text] : [text, written])
    if (MARKED_LINE.test(reading)) yield* withoutMarks(numbered(reading, firstLine), 1);
  if (!/["'][ ,+\\\n]/.test(text)) return;
  for (const joint of [JOINT_OF_LINES, ...JOINTS_IN_A_LINE]) {
    const joined = text.replace(joint, (between) => (between.includes('\n') ? '\n' : SOFT_BREAK));
    if (joined.length === text.length) continue;
    const lines = numbered(joined, firstLine);
    yield lines;
    yield* withoutMarks(lines, 1);
  }
}

function numbered(text: string, firstLine: number): Line[] {
  return text
    .split('\n')
    .flatMap((line, index) => line.split(SOFT_BREAK).map((part) => ({ number: firstLine + index, text: part })))
    .filter((line) => line.text.trim());
}

/** Each run of lines that start with the same mark, without it, and then without the next mark inside that. */
function* withoutMarks(lines: Line[], depth: number): Generator<Line[]> {
  const marks = lines.map(({ text }) => MARK.exec(text)?.[1]);
  // In Markdown, a quote goes on without its mark until a blank line.
  const continuesQuote = (at: number) =>
    !marks[at] && (lines[at]?.number ?? Infinity) <= (lines[at - 1]?.number ?? 0) + 1;
  for (let [start, end] = [0, 1]; start < lines.length; start = end++) {
    const mark = marks[start];
    if (!mark) continue;
    while (marks[end]?.[0] === mark[0] || (mark[0] === '>' && continuesQuote(end))) end++;
    const run = lines.slice(start, end).map(({ number, text }) => ({ number, text: text.replace(MARK, '') }));
    // The first line's mark may follow something else, as a comment follows code, or "/*" opens one.
    const before = lines[start - 1];
    const passage = [...(before?.text.includes(mark) ? [before] : []), ...run].filter(({ text }) => text.trim());
    if (passage.length < 2) continue;
    yield passage;
    if (depth < DEEPEST_QUOTE) yield* withoutMarks(passage, depth + 1);
  }
}
