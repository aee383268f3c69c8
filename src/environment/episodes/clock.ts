let latest = { ms: 0, text: '' };

/** The time as ISO text. Spelling it is slow, and a busy server asks many times in a millisecond. */
export function timestamp(): string {
  const ms = Date.now();
  if (ms !== latest.ms) latest = { ms, text: new Date(ms).toISOString() };
  return latest.text;
}
