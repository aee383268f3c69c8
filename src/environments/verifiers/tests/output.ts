const KEPT_CHARACTERS = 4000;

/** A test runner's summary comes last. */
export function tailOf(output: string): string {
  return output.trim().slice(-KEPT_CHARACTERS);
}
