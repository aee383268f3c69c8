// Builders disagree on where an instruction starts: older ones know no here-documents, and join a line that ends in
// two backslashes to the next. A parser gives one of those readings, and would miss an image that another one pulls.
// So every line is read as if an instruction started there, and is marked if some builder might not agree.

export interface DockerfileLine {
  number: number;
  /** The line and its continuations. */
  text: string;
  /** Every builder takes it for the start of an instruction. */
  isCertain: boolean;
}

const CONTINUATION = /\\[ \t]*$/;
const IGNORED = /^[ \t]*(#|$)/;
const HERE_DOCUMENT = /(?<=^|\s)\d*<<(?!<)(-?)\s*(\S*)/g;
const PLAIN_DELIMITER = /^(["']?)([\w.-]+)\1$/;

export const wordsOf = ({ text }: DockerfileLine) => text.trim().split(/[ \t]+/);

export function linesOf(physical: string[]): DockerfileLine[] {
  const lines = physical.flatMap((text, index) => (IGNORED.test(text) ? [] : [{ text, index }]));
  const joined: string[] = [];
  for (const [position, { text }] of [...lines.entries()].reverse())
    joined[position] = CONTINUATION.test(text) ? text.replace(CONTINUATION, '') + (joined[position + 1] ?? '') : text;

  let quotedUntil = -1;
  return lines.map(({ index }, position) => {
    const text = joined[position] ?? '';
    const isContinuation = CONTINUATION.test(lines[position - 1]?.text ?? '');
    const isCertain = !isContinuation && index > quotedUntil;
    if (!isContinuation) {
      const last = lines.slice(position).find((line) => !CONTINUATION.test(line.text))?.index ?? index;
      quotedUntil = Math.max(quotedUntil, endOfHereDocuments(text, last, physical));
    }
    return { number: index + 1, text, isCertain };
  });
}

/** The last line that could belong to the here-documents of an instruction, which itself ends at line `last`. */
function endOfHereDocuments(instruction: string, last: number, physical: string[]): number {
  let end = -1;
  for (const [, dash, word = ''] of instruction.matchAll(HERE_DOCUMENT)) {
    const delimiter = PLAIN_DELIMITER.exec(word)?.[2];
    if (!delimiter) return physical.length;
    const after = Math.max(end, last);
    const found = physical.findIndex(
      (text, index) => index > after && (dash ? text.replace(/^\t+/, '') : text) === delimiter,
    );
    end = Math.max(end, found);
  }
  return end;
}
