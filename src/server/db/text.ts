/** PostgreSQL's text cannot hold a NUL, and SQLite's is read back cut at one. */
export function withoutNul(text: string): string {
  return text.includes('\0') ? text.replaceAll('\0', '\uFFFD') : text;
}
