import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { done, name } from '../../contract/api/common.ts';
import * as schemas from '../../contract/api/sign-in.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_HEADER_BYTES, MAX_SIGN_IN_BYTES } from '../../contract/limits.ts';
import { audit } from '../accounts/audit.ts';
import { hashOf } from '../accounts/tokens.ts';
import { cookieOptions, signBrowserIn } from '../console/cookies.ts';
import { cookieName, requireOwnOrigin } from '../console/guards.ts';
import { exclusively } from '../db/ordering.ts';
import { type Api, OK, route } from '../http/api.ts';
import type { Services } from '../services/services.ts';
import { beginSignIn, finishSignIn } from '../sign-in/flow.ts';
import { linkIdentity, listIdentities, unlinkIdentities } from '../sign-in/identities.ts';
import { PENDING_LIFETIME_S } from '../sign-in/pending.ts';
import { discover, issuerOf, providerName, requireProvider } from '../sign-in/provider.ts';
import { Refusals } from '../sign-in/refusals.ts';
import { openTerminal, outcomeOf } from '../sign-in/terminals.ts';

export function signInRoutes(api: Api, services: Services): void {
  api.get('/api/sign-in', route('public', 'Name the sign-in provider', {}, schemas.signInOptions), async () => {
    const { oidc } = await services.settings.lastGood();
    return { provider: oidc ? providerName(oidc) : null };
  });
  browserRoutes(api, services);
  terminalRoutes(api, services);
  identityRoutes(api, services);
}

/** The provider sends the browser to a page of the console, which posts the answer. So every cookie can stay strict. */
function browserRoutes(api: Api, { db, settings }: Services): void {
  const refusals = new Refusals(db);
  // Each sign-in has a cookie of its own, since two tabs may each have begun one.
  const cookieFor = (request: FastifyRequest, state: string) => `${cookieName(request)}-${hashOf(state).slice(0, 8)}`;

  api.post(
    '/api/sign-in/begin',
    {
      ...route(
        'public',
        "Begin a browser's sign-in at the provider",
        { body: schemas.departure },
        schemas.providerPage,
      ),
      bodyLimit: MAX_SIGN_IN_BYTES,
    },
    async (request, reply) => {
      requireOwnOrigin(request);
      const current = await settings.lastGood();
      const origin = originOf(request, current.public_url);
      const { url, secret, state } = await beginSignIn(db, requireProvider(current), origin, request.body);
      reply.setCookie(cookieFor(request, state), secret, { ...cookieOptions(request), maxAge: PENDING_LIFETIME_S });
      return { url };
    },
  );

  api.post(
    '/api/sign-in/finish',
    {
      ...route('public', "Finish it, with the provider's answer", { body: schemas.providerAnswer }, schemas.arrival),
      bodyLimit: MAX_HEADER_BYTES,
    },
    async (request, reply) => {
      requireOwnOrigin(request);
      const oidc = requireProvider(await settings.lastGood());
      const { query } = request.body;
      const state = new URLSearchParams(query).get('state') ?? '';
      const secret = request.cookies[cookieFor(request, state)] ?? '';
      reply.clearCookie(cookieFor(request, state), cookieOptions(request));
      const { tokenHash, ...arrival } = await finishSignIn(db, oidc, refusals, { query, state, secret });
      if (!arrival.is_terminal) await signBrowserIn(db, reply, tokenHash);
      return arrival;
    },
  );
}

function terminalRoutes(api: Api, { db, settings }: Services): void {
  api.post(
    '/api/sign-in/terminals',
    {
      ...route('public', "Begin a terminal's sign-in", { body: schemas.newTerminal }, schemas.terminal),
      bodyLimit: MAX_SIGN_IN_BYTES,
    },
    async ({ body }) => {
      await discover(requireProvider(await settings.lastGood()));
      return openTerminal(db, body.machine);
    },
  );

  api.post(
    '/api/sign-in/terminals/outcome',
    {
      ...route('public', 'Ask whether it was approved', { body: schemas.terminalProof }, schemas.terminalOutcome),
      bodyLimit: MAX_SIGN_IN_BYTES,
    },
    ({ body }) => outcomeOf(db, body.token),
  );
}

function identityRoutes(api: Api, { db, settings }: Services): void {
  const params = z.object({ name });

  api.get('/api/identities', route('admin', 'List who is who at the provider', {}, z.array(schemas.identity)), () =>
    listIdentities(db),
  );

  api.put(
    '/api/identities/:name',
    route('admin', 'Let a person at the provider sign in as a user', { params, body: schemas.link }, schemas.identity),
    async ({ user, params, body }) => {
      const issuer = issuerOf(requireProvider(await settings.current()));
      return exclusively(db, 'users', async (tx) => {
        const detail = `linked to "${body.subject}" of ${issuer}`;
        await audit(tx, user.name, { action: 'user', subject: params.name, detail });
        return linkIdentity(tx, params.name, issuer, body.subject);
      });
    },
  );

  api.delete(
    '/api/identities/:name',
    route('admin', 'Unlink a user, and end their sign-ins', { params }, done),
    ({ user, params }) =>
      exclusively(db, 'users', async (tx) => {
        await unlinkIdentities(tx, params.name);
        await audit(tx, user.name, { action: 'user', subject: params.name, detail: 'unlinked from the provider' });
        return OK;
      }),
  );
}

/** The provider sends the code to this address. `public_url` alone will not do, as it may be one that only jobs can reach. */
function originOf({ headers: { origin = '' }, host }: FastifyRequest, publicUrl: string | undefined): string {
  if (!/^https?:/.test(origin) || !URL.canParse(origin))
    throw new TrainplaneError('invalid_input', 'The request has no Origin header. Check that no proxy removes it.');
  const url = new URL(origin);
  if (url.host === host || (publicUrl && url.origin === new URL(publicUrl).origin)) return url.origin;
  throw new TrainplaneError(
    'forbidden',
    `This server does not know itself as ${url.origin}. Have the proxy pass the Host header on, or set public_url.`,
  );
}
