import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Db } from '../db/tables.ts';
import { cookieName } from './guards.ts';
import { LIFETIME_S, openSession } from './sessions.ts';

export async function signBrowserIn(db: Db, reply: FastifyReply, tokenHash: string): Promise<void> {
  const { request } = reply;
  const secret = await openSession(db, 'cookie', tokenHash);
  reply.setCookie(cookieName(request), secret, { ...cookieOptions(request), maxAge: LIFETIME_S.cookie });
}

export function cookieOptions({ headers }: FastifyRequest) {
  // Behind a proxy that ends TLS, only the origin says that the browser speaks HTTPS.
  return { path: '/api', httpOnly: true, sameSite: 'strict', secure: headers.origin?.startsWith('https:') } as const;
}
