import type { Agent } from 'node:http';
import { BlockList, isIP } from 'node:net';

/** A server that listens on every address prints 0.0.0.0 or [::], and people copy that. */
const LOOPBACK = /^(localhost\.?|127\.[\d.]+|0\.0\.0\.0|\[::1?\]|\[::ffff:7f.*\])$/;

const agents = new Map<string, Agent>();

/** What HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY ask for. A proxy's loopback is not ours, so that never takes one. */
export async function proxyAgentFor(address: string): Promise<Agent | undefined> {
  const { protocol, hostname } = new URL(address);
  if (LOOPBACK.test(hostname) || isExempt(hostname)) return undefined;
  const proxy = (await import('proxy-from-env')).getProxyForUrl(address);
  if (!proxy) return undefined;
  if (!/^https?:/.test(proxy)) throw new Error('only a proxy at http:// or https:// can be used');
  const key = `${protocol} ${proxy}`;
  const agent =
    agents.get(key) ??
    (protocol === 'https:'
      ? new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, { keepAlive: true })
      : new (await import('http-proxy-agent')).HttpProxyAgent(proxy));
  agents.set(key, agent);
  return agent;
}

/** As in curl and Python's requests, NO_PROXY may name a domain with no leading dot, or a range. The library knows neither. */
function isExempt(hostname: string): boolean {
  const address = hostname.replace(/^\[|\]$/g, '');
  const family = isIP(address);
  return (process.env.no_proxy || process.env.NO_PROXY || '').split(/[,\s]+/).some((entry) => {
    const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
    if (!family) return entry !== '' && hostname.endsWith(`.${entry.toLowerCase()}`);
    if (isIP(network) !== family || Number(bits) > (family === 4 ? 32 : 128)) return false;
    const [range, type] = [new BlockList(), family === 4 ? 'ipv4' : 'ipv6'] as const;
    range.addSubnet(network, Number(bits), type);
    return range.check(address, type);
  });
}
