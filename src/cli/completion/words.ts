/**
 * The words of a command line, unquoted, with nothing expanded or run. A quote may be left open. The last word is the
 * one being typed, so it is empty after a space.
 */
export function splitWords(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  for (const [piece, space, single, double, escaped] of line.matchAll(
    /(\s+)|'([^']*)'?|"((?:[^"\\]|\\.)*)"?|\\(.)|./gs,
  )) {
    if (space && word !== undefined) words.push(word);
    word = space ? undefined : (word ?? '') + (single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? escaped ?? piece);
  }
  return [...words, word ?? ''];
}
