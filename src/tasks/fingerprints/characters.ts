// How fingerprints read text. Stored prints depend on all of it, so a change needs a new version in `stored.ts`.

export const Kind = {
  invisible: 1,
  space: 2,
  lineBreak: 3,
  letter: 4,
  digit: 5,
  capital: 6,
  /** Of a script that puts no spaces between words. */
  ideograph: 7,
  other: 8,
} as const;

const PATTERNS: [RegExp, number][] = [
  [/[\p{Cf}\\]/u, Kind.invisible],
  [/[\n\r\t\f\v\u0085\u2028\u2029]/, Kind.lineBreak],
  [/\s/, Kind.space],
  [/\d/, Kind.digit],
  [/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u, Kind.ideograph],
  [/\p{Lu}/u, Kind.capital],
  [/[\p{L}\p{M}]/u, Kind.letter],
];
const LOOKALIKES: Record<string, string> = { '‘': "'", '’': "'", '“': '"', '”': '"', '。': '.', ς: 'σ' };
const ESCAPE = /\\(?:u([\da-f]{4})|x([\da-f]{2})|[nrt])/gi;

const kinds = new Uint8Array(0x10000);
const foldedCodes = new Uint16Array(0x10000);

/**
 * Escapes are read and backslashes ignored in tasks and content alike, so a prompt reads the same however many times
 * it has been quoted. That LaTeX's `\times` becomes a tab and "imes" does no harm, as it does so on both sides.
 */
export function unescaped(text: string): string {
  const read = (_: string, long?: string, short?: string) =>
    String.fromCharCode(Number.parseInt(long ?? short ?? 'a', 16));
  return (text.includes('\\') ? text.replace(ESCAPE, read) : text).normalize('NFKC');
}

export function kindOf(code: number): number {
  return kinds[code] || learn(code);
}

/** In lower case, and with typographic quotes made plain. Only for a code that `kindOf` has seen. */
export function folded(code: number): number {
  return foldedCodes[code] ?? code;
}

function learn(code: number): number {
  const character = String.fromCharCode(code);
  const kind = PATTERNS.find(([pattern]) => pattern.test(character))?.[1] ?? Kind.other;
  foldedCodes[code] = (LOOKALIKES[character] ?? character).toLowerCase().charCodeAt(0);
  kinds[code] = kind;
  return kind;
}
