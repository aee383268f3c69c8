const SECONDS_IN = { d: 86_400, h: 3600, m: 60, s: 1 } as const;
const PART = /(\d+(?:\.\d+)?) ?([dhms])/g;

export const DURATION_RULE = 'write a duration such as 90s, 30m, 2h, 1h30m or 7d';

/** Seconds, from `1h30m` or the like. A bare number is seconds. */
export function parseDuration(text: string): number | undefined {
  const spelling = text
    .trim()
    .toLowerCase()
    .replace(/^[\d.]+$/, '$&s');
  if (spelling.replace(PART, '').trim() !== '') return undefined;
  let seconds = 0;
  for (const [, amount, unit] of spelling.matchAll(PART)) {
    seconds += Number(amount) * SECONDS_IN[unit as keyof typeof SECONDS_IN];
  }
  return seconds > 0 ? seconds : undefined;
}

/** The two largest units, as in `1h30m`. */
export function formatDuration(seconds: number): string {
  let rest = Math.round(seconds);
  const parts = Object.entries(SECONDS_IN).flatMap(([unit, size]) => {
    const amount = Math.floor(rest / size);
    rest -= amount * size;
    return amount > 0 ? [`${amount}${unit}`] : [];
  });
  return parts.slice(0, 2).join('') || '0s';
}
