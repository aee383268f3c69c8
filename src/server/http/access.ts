import type { FastifyRequest } from 'fastify';
import type { Role } from '../../contract/api/accounts.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { acceptCredential, type Credential, hashOf } from '../accounts/tokens.ts';
import { cookieName, requireOwnOrigin } from '../console/guards.ts';
import { credentialBehindCookie } from '../console/sessions.ts';
import type { Db } from '../db/tables.ts';
import { holderOf, sharedPartOf } from './judge-tokens.ts';

const RANK: Record<Role, number> = { viewer: 0, operator: 1, admin: 2 };
const RUN_TOKEN_COLUMNS = {
  job: ['job_token_hash'],
  judge: ['judge_token_hash', 'environment_judge_token_hash'],
  runner: ['runner_token_hash'],
} as const;

/** All that a cookie may change. So one that leaks cannot run a job or issue a token. */
const CONSOLE_WRITES = ['POST /api/runs/:id/stop', 'POST /api/shares'];

/** Lets a request through only with the kind of token that its route declares. Loopback counts for nothing. */
export async function authenticate(db: Db, request: FastifyRequest): Promise<void> {
  if (request.is404) return;
  const { access } = request.routeOptions.config;
  if (access === 'public') return;
  const token = bearerOf(request);

  if (access === 'job' || access === 'judge' || access === 'runner') {
    const columns = RUN_TOKEN_COLUMNS[access];
    const hash = hashOf(access === 'judge' ? sharedPartOf(token) : token);
    const run = await db
      .selectFrom('runs')
      .selectAll()
      .where((row) => row.or(columns.map((column) => row(column, '=', hash))))
      .executeTakeFirst();
    const holder = run && access === 'judge' ? holderOf(run, token) : access;
    if (!run || holder === undefined)
      throw new TrainplaneError('unauthenticated', `This route needs the ${access} token of a run that has not ended.`);
    request.run = run;
    request.environmentPosition = typeof holder === 'number' ? holder : undefined;
    return;
  }

  const cookie = token ? undefined : request.cookies[cookieName(request)];
  const credential = await (cookie ? browsersCredential(db, request, cookie) : acceptCredential(db, hashOf(token)));
  if (!credential) {
    const problem = token
      ? "The token is not valid here: it is mistyped, revoked, or not a user's."
      : 'There is no token.';
    throw new TrainplaneError('unauthenticated', `${problem} Run "tp login", or set TUNEPLANE_TOKEN.`);
  }
  const { user } = credential;
  request.user = user;
  request.token = credential.token;
  // Written so that a route that declares no access is refused.
  if (!(RANK[user.role] >= RANK[access])) {
    throw new TrainplaneError(
      'forbidden',
      `This needs the role ${access}, and ${user.name} has ${user.role}. An administrator can run "tp admin set-role".`,
    );
  }
}

export function bearerOf({ headers }: FastifyRequest): string {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';
}

async function browsersCredential(db: Db, request: FastifyRequest, cookie: string): Promise<Credential> {
  const credential = await credentialBehindCookie(db, cookie);
  if (!credential)
    throw new TrainplaneError('unauthenticated', 'You are signed out. Run "tp console" to sign in again.');
  if (request.method === 'GET' || request.method === 'HEAD') return credential;
  requireOwnOrigin(request);
  if (CONSOLE_WRITES.includes(`${request.method} ${request.routeOptions.url}`)) return credential;
  throw new TrainplaneError('forbidden', 'The console may not do this. Use "tp", or send a token as a bearer.');
}
