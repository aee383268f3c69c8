/** Accepts the Python spellings that JavaScript lacks or, worse, reads as something else. */
export function compilePattern(source: string): RegExp | undefined {
  const [inlineFlags = '', flags = ''] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  const spellings: Record<string, string> = { '{,': '{0,', '\\A': '(?<![^])', '\\Z': '(?![^])' };
  const pattern = source
    .slice(inlineFlags.length)
    .replaceAll('(?P<', '(?<')
    .replace(/\\.|\{,(?=\d+\})/g, (token) => spellings[token] ?? token);
  for (const unicode of ['u', '']) {
    try {
      return new RegExp(pattern, flags + unicode);
    } catch {
      // Unicode mode refuses needless escapes such as "\-", which re.escape() writes.
    }
  }
  return undefined;
}
