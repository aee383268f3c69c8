/** The word as a POSIX shell must be given it to read it back unchanged. */
export function shellQuote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Quoted only if it has to be, for a command that a person reads. */
export function shellWord(text: string): string {
  return /^[\w./@:=+-]+$/.test(text) ? text : shellQuote(text);
}
