let latest = { second: Number.NaN, text: '' };

/** The time as ISO text. Spelling a date is slow, so that is done once a second. */
export function timestamp(): string {
  const now = Date.now();
  const second = Math.floor(now / 1000);
  if (second !== latest.second) latest = { second, text: new Date(now).toISOString().slice(0, -'000Z'.length) };
  return `${latest.text}${String(now % 1000).padStart(3, '0')}Z`;
}
