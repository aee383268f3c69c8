import { distance } from 'fastest-levenshtein';

/** The known word that `typed` most likely was meant to be, if any is close. */
export function nearestSpelling(typed: string, known: readonly string[]): string | undefined {
  let nearest: string | undefined;
  let fewestEdits = Math.max(2, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    const edits = distance(typed.toLowerCase(), candidate.toLowerCase());
    if (edits < fewestEdits) [nearest, fewestEdits] = [candidate, edits];
  }
  return nearest ?? lengthened(typed.toLowerCase(), known);
}

/** "evaluation" is too many edits from "eval", and "desc" from "description". */
function lengthened(typed: string, known: readonly string[]): string | undefined {
  const related = known.filter(
    (word) => Math.min(word.length, typed.length) >= 4 && (word.startsWith(typed) || typed.startsWith(word)),
  );
  return related.length === 1 ? related[0] : undefined;
}

/** A sentence that offers the nearest known word, or else lists them all. */
export function suggestion(typed: string, known: readonly string[]): string {
  const nearest = nearestSpelling(typed, known);
  return nearest ? `Did you mean "${nearest}"?` : `Choose from: ${known.join(', ')}.`;
}
