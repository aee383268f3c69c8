import type { Agent } from 'node:http';

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

const agents = new Map<string, Agent>();

/** What HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY ask for. A proxy's loopback is not ours, so that never takes one. */
export async function proxyAgentFor(address: string): Promise<Agent | undefined> {
  const { protocol, hostname } = new URL(address);
  const proxy = !LOOPBACK.test(hostname) && (await import('proxy-from-env')).getProxyForUrl(address);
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
