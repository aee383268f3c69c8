// The exchange with the OpenID Connect provider. The library checks the state, the nonce, the issuer and the audience.
import type { ClientAuth, Configuration, CustomFetch } from 'openid-client';
import { certificateProblem } from '../../client/call-failures.ts';
import { reasonOf, requestText } from '../../client/http.ts';
import { proxyAgentFor } from '../../client/proxy.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MIB } from '../../contract/limits.ts';
import type { BrowserSignInRow } from '../db/sign-in-tables.ts';
import type { OidcSettings } from '../settings/oidc.ts';
import type { Settings } from '../settings/schema.ts';
import { type Claims, claimAt } from './claims.ts';

const TIMEOUT_S = 15;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

type Checks = Pick<BrowserSignInRow, 'state' | 'nonce' | 'verifier' | 'redirect_uri'>;

export function requireProvider({ oidc, oidc_client_secret }: Settings): OidcSettings {
  if (oidc) return { ...oidc, client_secret: oidc_client_secret ?? oidc.client_secret };
  throw new TrainplaneError(
    'settings_invalid',
    'This server has no sign-in provider. Use a token, or have an administrator set "oidc" in server.yaml.',
  );
}

export function providerName({ display_name, issuer }: OidcSettings): string {
  return display_name ?? (URL.canParse(issuer) ? new URL(issuer).host : issuer);
}

/** The issuer as identities are stored under it. A trailing slash in the settings must not make strangers of everyone. */
export function issuerOf({ issuer }: OidcSettings): string {
  return issuer.replace(/\/+$/, '');
}

export async function authorizationUrl(oidc: OidcSettings, checks: Checks): Promise<string> {
  const client = await import('openid-client');
  const config = await discover(oidc);
  // Some providers refuse a scope that they do not know, and others send no groups unless it is asked for.
  const offered = config.serverMetadata().scopes_supported ?? ['profile', 'email'];
  const wanted = ['profile', 'email', ...(oidc.groups_claim ? ['groups', oidc.groups_claim] : [])];
  const scopes = new Set(['openid', ...(oidc.scopes ?? wanted.filter((scope) => offered.includes(scope)))]);
  const parameters = {
    redirect_uri: checks.redirect_uri,
    scope: [...scopes].join(' '),
    state: checks.state,
    nonce: checks.nonce,
    code_challenge: await client.calculatePKCECodeChallenge(checks.verifier),
    code_challenge_method: 'S256',
  };
  try {
    return client.buildAuthorizationUrl(config, parameters).href;
  } catch (error) {
    throw providerFailure(oidc, error);
  }
}

/** Trades the code in the provider's answer for the person's claims. */
export async function claimsFor(oidc: OidcSettings, checks: Checks, query: string): Promise<Claims> {
  const client = await import('openid-client');
  const config = await discover(oidc);
  try {
    const answer = Object.assign(new URL(checks.redirect_uri), { search: query });
    const tokens = await client.authorizationCodeGrant(config, answer, {
      expectedState: checks.state,
      expectedNonce: checks.nonce,
      pkceCodeVerifier: checks.verifier,
      idTokenExpected: true,
    });
    const claims = tokens.claims() as Claims;
    const needed = [
      oidc.username_claim ?? 'preferred_username',
      oidc.groups_claim,
      oidc.email_domains && 'email_verified',
    ];
    const isComplete = needed.every((name) => !name || claimAt(claims, name) !== undefined);
    if (isComplete || !config.serverMetadata().userinfo_endpoint) return claims;
    return { ...(await client.fetchUserInfo(config, tokens.access_token, claims.sub)), ...claims };
  } catch (error) {
    if (!(error instanceof client.AuthorizationResponseError)) throw providerFailure(oidc, error);
    throw new TrainplaneError(
      'forbidden',
      `${providerName(oidc)} did not sign you in (${reasonIn(error)}). Try again, or ask its administrator for access.`,
    );
  }
}

/** Nothing is cached, since sign-ins are rare. So a provider that is down is reported before a browser is sent to it. */
export async function discover(oidc: OidcSettings): Promise<Configuration> {
  const client = await import('openid-client');
  if (!URL.canParse(oidc.issuer) || !isSafe(new URL(oidc.issuer))) {
    throw new TrainplaneError(
      'settings_invalid',
      `oidc.issuer in server.yaml is "${oidc.issuer}", and must start with https://. Only a provider on loopback may use http://.`,
    );
  }
  if (oidc.roles && !oidc.groups_claim) {
    throw new TrainplaneError('settings_invalid', 'oidc.roles in server.yaml needs oidc.groups_claim. Set that too.');
  }
  const authenticate: ClientAuth = (server, ...request) => {
    const takesPost = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    const methods = { post: client.ClientSecretPost, basic: client.ClientSecretBasic };
    const method = methods[oidc.client_auth ?? (takesPost ? 'post' : 'basic')];
    return (oidc.client_secret ? method(oidc.client_secret) : client.None())(server, ...request);
  };
  const issuer = new URL(oidc.issuer);
  const execute = issuer.protocol === 'http:' ? [client.allowInsecureRequests] : [];
  return client
    .discovery(issuer, oidc.client_id, undefined, authenticate, {
      execute,
      timeout: TIMEOUT_S,
      [client.customFetch]: fetchThroughProxy,
    })
    .catch((error) => Promise.reject(providerFailure(oidc, error)));
}

function isSafe({ protocol, hostname }: URL): boolean {
  return protocol === 'https:' || (protocol === 'http:' && LOOPBACK.test(hostname));
}

/** Node's own fetch ignores HTTPS_PROXY. */
const fetchThroughProxy: CustomFetch = async (url, { method, headers, body, signal }) => {
  if (!isSafe(new URL(url))) throw new Error(`${url} does not use https`);
  const agent = await proxyAgentFor(url);
  const reply = await requestText(url, { method, headers, body: body?.toString(), signal, agent, maxBytes: 4 * MIB });
  const received = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Response(reply.text || null, { status: reply.status, headers: received });
};

function providerFailure(oidc: OidcSettings, error: unknown): TrainplaneError {
  const reason = reasonIn(error);
  const advice = reason.startsWith('invalid_grant')
    ? 'The code was used already, or has expired. Sign in again.'
    : (certificateProblem(Object(error).cause, "the Trainplane server's environment") ??
      (/^(invalid|unauthorized)_client/.test(reason)
        ? 'An administrator should check client_id, client_secret and client_auth under "oidc" in server.yaml.'
        : 'An administrator should check that it is up, and oidc.issuer in server.yaml.'));
  const message = `Signing in through ${oidc.issuer} failed (${reason}). ${advice} Tokens still work.`;
  return new TrainplaneError('failed', message, { cause: error });
}

/** The library wraps what went wrong, and each layer says less than the one inside it. */
function reasonIn(thrown: unknown): string {
  const { error, error_description, cause } = Object(thrown);
  if (typeof error === 'string') return [error, error_description].filter(Boolean).join(': ').slice(0, 300);
  if (cause instanceof Error) return reasonIn(cause);
  if (cause instanceof Response) return `${reasonOf(thrown)}, with HTTP ${cause.status}`;
  if (cause?.attribute === 'issuer') return `it calls itself ${cause.body?.issuer}`;
  // A provider that refuses the client may answer with a challenge.
  return cause?.[0]?.parameters?.error ? reasonIn(cause[0].parameters) : reasonOf(thrown);
}
