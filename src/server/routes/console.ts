import { join } from 'node:path';
import cookies from '@fastify/cookie';
import files from '@fastify/static';
import { done } from '../../contract/api/common.ts';
import * as schemas from '../../contract/api/sessions.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_SIGN_IN_BYTES } from '../../contract/limits.ts';
import { INSTALL_ROOT } from '../../installation/installation.ts';
import { acceptCredential, hashOf } from '../accounts/tokens.ts';
import { cookieOptions, signBrowserIn } from '../console/cookies.ts';
import { cookieName, requireKnownHost, requireOwnOrigin, SECURITY_HEADERS } from '../console/guards.ts';
import { closeSession, openSession, signOut } from '../console/sessions.ts';
import type { Db } from '../db/tables.ts';
import { type Api, OK, route } from '../http/api.ts';
import type { Services } from '../services/services.ts';
import { signInRoutes } from './sign-in.ts';

/** Call it before authentication is added, which reads the cookies. */
export async function guardAgainstOtherSites(api: Api, { settings }: Services): Promise<void> {
  await api.register(cookies);
  api.addHook('onRequest', async (request, reply) => {
    reply.headers({ ...SECURITY_HEADERS, 'cache-control': 'no-store' });
    // A job in a container knows the server by a name of its engine's choosing.
    const isForJobs = ['job', 'judge', 'runner'].includes(request.routeOptions.config.access);
    if (!isForJobs) await requireKnownHost(request, settings);
  });
}

export async function consoleRoutes(api: Api, services: Services): Promise<void> {
  sessionRoutes(api, services.db);
  signInRoutes(api, services);
  await api.register(files, { root: join(INSTALL_ROOT, 'dist', 'console'), serve: false });
  const page = { config: { access: 'public' as const }, schema: { hide: true } };
  api.get<{ Params: { file: string } }>('/assets/:file', page, ({ params }, reply) => reply.sendFile(params.file));
  // The console routes in the browser, so every other address gets the same page.
  api.get('/*', page, ({ url }, reply) =>
    url.startsWith('/api/') ? reply.callNotFound() : reply.sendFile('index.html'),
  );
}

function sessionRoutes(api: Api, db: Db): void {
  api.post(
    '/api/tickets',
    route('viewer', 'Get a ticket that signs a browser in', {}, schemas.ticket),
    async (request) => ({
      ticket: await openSession(db, 'ticket', request.token.hash),
    }),
  );

  api.post(
    '/api/session',
    {
      ...route('public', 'Sign a browser in, with a ticket or a token', { body: schemas.signIn }, done),
      bodyLimit: MAX_SIGN_IN_BYTES,
    },
    async (request, reply) => {
      requireOwnOrigin(request);
      await signBrowserIn(db, reply, await tokenHashBehind(db, request.body));
      return OK;
    },
  );

  api.delete('/api/session', route('public', 'Sign a browser out', {}, done), async (request, reply) => {
    requireOwnOrigin(request);
    await signOut(db, request.cookies[cookieName(request)] ?? '');
    reply.clearCookie(cookieName(request), cookieOptions(request));
    return OK;
  });
}

async function tokenHashBehind(db: Db, proof: schemas.SignIn): Promise<string> {
  if ('token' in proof) {
    if (await acceptCredential(db, hashOf(proof.token))) return hashOf(proof.token);
    throw new TrainplaneError('unauthenticated', 'That token is mistyped or revoked. "tp token create" makes another.');
  }
  const hash = await closeSession(db, 'ticket', proof.ticket);
  if (hash && (await acceptCredential(db, hash))) return hash;
  throw new TrainplaneError('unauthenticated', 'That link was used already, or has expired. Run "tp console" again.');
}
