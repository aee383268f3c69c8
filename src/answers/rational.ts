/** Exact, so that 0.1 equals 1/10 and integers beyond 2^53 keep their last digits. The denominator is never negative. */
export interface Rational {
  numerator: bigint;
  denominator: bigint;
}

/** Reads `12`, `1,234.5`, `-1.8e1` and `7/4`. */
export function rational(spelling: string): Rational {
  const [top = '', bottom] = spelling.split('/');
  if (bottom !== undefined) return quotient(rational(top), rational(bottom));
  const [mantissa = '', exponent = '0'] = top.replaceAll(',', '').split(/e/i);
  const [whole = '', fraction = ''] = mantissa.split('.');
  const power = Number(exponent) - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  const digits = BigInt(whole + fraction);
  return power < 0 ? { numerator: digits, denominator: scale } : { numerator: digits * scale, denominator: 1n };
}

export function sum(a: Rational, b: Rational): Rational {
  return {
    numerator: a.numerator * b.denominator + b.numerator * a.denominator,
    denominator: a.denominator * b.denominator,
  };
}

export function product(a: Rational, b: Rational): Rational {
  return { numerator: a.numerator * b.numerator, denominator: a.denominator * b.denominator };
}

function quotient(a: Rational, b: Rational): Rational {
  const sign = b.numerator < 0n ? -1n : 1n;
  return product(a, { numerator: sign * b.denominator, denominator: sign * b.numerator });
}

/** One spelling for each value: a decimal where that is exact, or else a fraction in its lowest terms. */
export function spell({ numerator, denominator }: Rational): string | undefined {
  if (denominator === 0n) return undefined;
  if (numerator % denominator === 0n) return String(numerator / denominator);
  const [sign, size] = numerator < 0n ? ['-', -numerator] : ['', numerator];
  const divisor = greatestCommonDivisor(size, denominator);
  const [top, bottom] = [size / divisor, denominator / divisor];
  const places = bottom.toString(2).length;
  const scaled = top * 10n ** BigInt(places);
  if (scaled % bottom !== 0n) return `${sign}${top}/${bottom}`;
  const digits = String(scaled / bottom).padStart(places + 1, '0');
  const end = [...digits].findLastIndex((digit) => digit !== '0') + 1;
  return `${sign}${digits.slice(0, -places)}.${digits.slice(-places, end)}`;
}

function greatestCommonDivisor(first: bigint, second: bigint): bigint {
  let [a, b] = [first, second];
  while (b !== 0n) [a, b] = [b, a % b];
  return a;
}
