/**
 * The part of a text that is marked as its final answer: the last `\boxed{}`, or the line after the last `####`.
 * When a text has both, the later one is the final one. A `####` line counts only if it matches `looksLikeOne`.
 */
export function markedAnswer(text: string, looksLikeOne = /./): string | undefined {
  const box = text.lastIndexOf('\\boxed{');
  const hashes = text.lastIndexOf('####');
  if (hashes > box) {
    const rest = text.slice(hashes + '####'.length).trim();
    const [line = ''] = rest.split('\n', 1);
    if (looksLikeOne.test(line) && !(line !== rest && HEADING.test(line))) return line;
  }
  return box < 0 ? undefined : braced(text, box + '\\boxed{'.length);
}

/** "#### Step 3" or "#### 2) Check", with more text below it, is Markdown and not a result. */
const HEADING = /^[^\p{L}\d\\]{0,8}(\d{1,2}[.):] [^\p{L}\d]{0,8})?\p{L}{2}/u;

function braced(text: string, start: number): string {
  let depth = 1;
  for (let index = start; index < text.length; index++) {
    if (text[index] === '{') depth += 1;
    if (text[index] === '}') depth -= 1;
    if (depth === 0) return text.slice(start, index);
  }
  return text.slice(start);
}
