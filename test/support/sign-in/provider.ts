import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { CALLBACK_PAGE } from '../../../src/contract/console-path.ts';

const CLIENT = { client_id: 'trainplane', client_secret: 'a-secret: of the client' };
const LOGIN_FORM =
  '<link rel="icon" href="data:,"><form method="post"><input name="subject" aria-label="Subject"><button>Log in</button></form>';

/** A real OpenID Connect provider on loopback. Its login page asks only for a subject. */
export class TestProvider {
  /** Each subject's claims. Tests change them between sign-ins. */
  readonly people: Record<string, object> = {};
  readonly #server = createServer();
  issuer = '';

  /** `consoles` are the origins that may be redirected to. */
  async start(...consoles: string[]): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.issuer = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
    const provider = new Provider(this.issuer, {
      clients: [{ ...CLIENT, redirect_uris: consoles.map((origin) => origin + CALLBACK_PAGE) }],
      jwks: { keys: [key] },
      cookies: { keys: ['for tests'] },
      pkce: { required: () => true },
      claims: { profile: ['preferred_username'], email: ['email', 'email_verified'], groups: ['groups', 'hasgroups'] },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 3600, AuthorizationCode: 3600, Grant: 3600, IdToken: 3600, Interaction: 3600, Session: 3600 },
      findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ ...this.people[sub], sub }) }),
    });
    const answer = provider.callback();
    this.#server.on('request', (request, response) =>
      request.url?.startsWith('/interaction/') ? logIn(provider, request, response) : answer(request, response),
    );
  }

  settings(more: object = {}) {
    return { issuer: this.issuer, ...CLIENT, groups_claim: 'groups', ...more };
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }
}

async function logIn(provider: Provider, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method === 'GET') return void response.writeHead(200, { 'content-type': 'text/html' }).end(LOGIN_FORM);
  const accountId = new URLSearchParams(await text(request)).get('subject');
  if (!accountId) return provider.interactionFinished(request, response, { error: 'access_denied' });
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
  grant.addOIDCScope(String(params.scope));
  await provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}
