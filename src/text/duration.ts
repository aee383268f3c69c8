const SECONDS_IN = { d: 86_400, h: 3600, m: 60, s: 1 } as const;
const PART = /(\d+(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)/g;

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
    seconds += Number(amount) * SECONDS_IN[unit?.charAt(0) as keyof typeof SECONDS_IN];
  }
  return seconds > 0 ? seconds : undefined;
}

/** For time limits, where a bare 24 would be hours to one person and minutes to Slurm's users. */
export function parseTimeLimit(text: string): number | undefined {
  return /[a-z]/i.test(text) ? parseDuration(text) : undefined;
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
