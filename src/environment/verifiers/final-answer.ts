/**
 * The part of a text that is marked as its final answer: the last `\boxed{}`, or the line after the last `####`.
 * When a text has both, the later one is the final one.
 */
export function markedAnswer(text: string): string | undefined {
  const box = text.lastIndexOf('\\boxed{');
  const hashes = text.lastIndexOf('####');
  if (hashes > box) {
    const [line = ''] = text
      .slice(hashes + '####'.length)
      .trimStart()
      .split('\n', 1);
    if (!isHeading(line, text)) return line;
  }
  return box < 0 ? undefined : braced(text, box + '\\boxed{'.length);
}

/** "#### Step 3" or "#### 2. Check", with more text below it, is Markdown and not a result. */
function isHeading(line: string, text: string): boolean {
  return /^(\*\*)?(\d+\. )?\p{L}{2}/u.test(line) && !text.trimEnd().endsWith(line.trimEnd());
}

function braced(text: string, start: number): string {
  let depth = 1;
  for (let index = start; index < text.length; index++) {
    if (text[index] === '{') depth += 1;
    if (text[index] === '}') depth -= 1;
    if (depth === 0) return text.slice(start, index);
  }
  return text.slice(start);
}
