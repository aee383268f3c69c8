// Shows most wrong answers to be wrong in microseconds, where math-verify takes tens of milliseconds to parse them.
// It never shows an answer to be right, and it leaves whatever could be read in two ways to math-verify.

const TOKEN = /\d+(?:\.\d+)?|\\[A-Za-z]+|\S/g;
/** Mixed numbers, `1/2x`, `x^10`, words, digits side by side, and what may be a constant or a function. */
const AMBIGUOUS =
  /\d ?\\frac\{[\d ]+\}\{[\d ]+\}|\/|\^ ?\d[\d.]|(?<![\\A-Za-z])[A-Za-z]{3}|\d \d|[edEIfgh](?<!\\[a-z]+)/;
/** Past these sizes, rounding could make equal values differ. */
const [SMALLEST, LARGEST] = [1e-6, 1e9];
const TOLERANCE = 1e-4;

/** Whether two tidy formulas are surely unequal, as their values differ at a point. */
export function differInValue(first: string, second: string): boolean {
  const [a, b] = [estimate(first), estimate(second)];
  return Math.abs(a - b) > TOLERANCE * Math.max(1, Math.abs(a), Math.abs(b));
}

/** NaN for anything but arithmetic, square roots, π and variables. */
function estimate(latex: string): number {
  if (latex.length > 200 || AMBIGUOUS.test(latex)) return Number.NaN;
  const tokens = (latex.match(TOKEN) ?? []).reverse();
  const take = (...wanted: string[]) => (wanted.includes(tokens.at(-1) ?? '') ? tokens.pop() : undefined);
  const sized = (value: number) =>
    value !== 0 && (Math.abs(value) < SMALLEST || Math.abs(value) > LARGEST) ? Number.NaN : value;

  const sum = (): number => {
    let total = (take('-', '+') === '-' ? -1 : 1) * product();
    for (let sign = take('-', '+'); sign; sign = take('-', '+')) total += (sign === '-' ? -1 : 1) * product();
    return sized(total);
  };
  const product = (): number => {
    let total = power();
    while (take('\\cdot', '\\times', '*') || /^[^-+)}]/.test(tokens.at(-1) ?? '')) total *= power();
    return sized(total);
  };
  const power = (): number => {
    const base = atom();
    if (!take('^')) return base;
    const exponent = atom();
    return Number.isNaN(base) ? base : sized(base ** exponent);
  };
  const atom = (): number => {
    const token = tokens.pop() ?? '';
    if (token === '(' || token === '{') {
      const inside = sum();
      return take(token === '(' ? ')' : '}') ? inside : Number.NaN;
    }
    if (token === '\\frac') return sized(braced() / braced());
    if (token === '\\sqrt') return Math.sqrt(braced());
    if (token === '\\pi') return Math.PI;
    if (/^[A-Za-z]$/.test(token)) return 1 + (Math.sqrt(token.charCodeAt(0) + 0.3) % 1);
    return /^\d/.test(token) ? Number(token) : Number.NaN;
  };
  const braced = () => (tokens.at(-1) === '{' ? atom() : Number.NaN);

  const value = sum();
  return tokens.length === 0 ? value : Number.NaN;
}
