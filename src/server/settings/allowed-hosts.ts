const DEFAULT_PORT: Record<string, string> = { 'http:': '80', 'https:': '443' };

/** `host` allows any port, `host:port` only that one, and `*.host` any name below it but not `host` itself. */
export function isHostAllowed(url: string, allowedHosts: string[]): boolean {
  if (!URL.canParse(url)) return false;
  const { protocol, hostname, port } = new URL(url);
  if (!(protocol in DEFAULT_PORT)) return false;
  const host = hostname.replace(/\.$/, '');
  return allowedHosts.some((entry) => {
    const rule = parseHostRule(entry);
    if (!rule || (rule.port && rule.port !== (port || DEFAULT_PORT[protocol]))) return false;
    return rule.isWildcard ? host.endsWith(`.${rule.host}`) : host === rule.host;
  });
}

/** Undefined for what is no rule, such as a whole URL. */
export function parseHostRule(entry: string): { host: string; port?: string; isWildcard: boolean } | undefined {
  const [, wildcard, name, port] = /^(\*\.)?(\[[\da-f:.]+\]|[^\s/:@*?#\\]+)(?::(\d{1,5}))?$/i.exec(entry) ?? [];
  if (!name || !URL.canParse(`http://${name}`)) return undefined;
  // Through the same parser as the URL, so that case, Unicode names and IP spellings agree.
  return { host: new URL(`http://${name}`).hostname.replace(/\.$/, ''), port, isWildcard: Boolean(wildcard) };
}
