// What stands between the API and other pages open in the same browser.
import { type AddressInfo, isIP } from 'node:net';
import type { FastifyRequest } from 'fastify';
import { TrainplaneError } from '../../contract/errors.ts';
import type { SettingsSource } from '../settings/settings.ts';

export const SECURITY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'font', 'connect'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
};

/** Browsers share a host's cookies among its ports, so two servers on one host need two names. */
export function cookieName({ port }: FastifyRequest): string {
  return port ? `trainplane-${port}` : 'trainplane';
}

/** SameSite is not enough: a page on another port of this host, such as one that a job serves, is the same site. */
export function requireOwnOrigin({ headers: { origin = '', 'sec-fetch-site': site }, host }: FastifyRequest): void {
  // A proxy may rewrite Host, so the browser's own word comes first.
  if (site ? site === 'same-origin' : URL.canParse(origin) && new URL(origin).host === host) return;
  throw new TrainplaneError(
    'forbidden',
    "This request did not come from the console's own page. From a program, send a token as a bearer.",
  );
}

/** A site can point its own name at 127.0.0.1 to reach a server that listens only there. Its Host gives it away. */
export async function requireKnownHost(request: FastifyRequest, settings: SettingsSource): Promise<void> {
  const { address = '' } = (request.server.server.address() ?? {}) as Partial<AddressInfo>;
  if (!address.startsWith('127.') && address !== '::1') return;
  const name = request.hostname.toLowerCase();
  if (name === 'localhost' || isIP(name.replace(/^\[|\]$/g, ''))) return;
  const { public_url } = await settings.lastGood();
  if (public_url && new URL(public_url).hostname === name) return;
  throw new TrainplaneError(
    'forbidden',
    `This server does not answer to the name "${name}". Use localhost, or behind a proxy set public_url in server.yaml.`,
  );
}
