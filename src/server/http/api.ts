import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { FastifyBaseLogger, FastifyInstance } from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import type * as z from 'zod';
import { errorBody } from '../../contract/api/common.ts';
import type { TokenRow } from '../db/sign-in-tables.ts';
import type { RunRow, UserRow } from '../db/tables.ts';

export type Api = FastifyInstance<Server, IncomingMessage, ServerResponse, FastifyBaseLogger, ZodTypeProvider>;

/** Who may call a route. `viewer` is any user; `job`, `judge` and `runner` are a live run's tokens. */
export type Access = 'public' | 'viewer' | 'operator' | 'admin' | 'job' | 'judge' | 'runner';

declare module 'fastify' {
  interface FastifyContextConfig {
    access: Access;
  }
  interface FastifyRequest {
    /** Set on routes for users. */
    user: UserRow;
    /** Set with `user`: the token that was sent, or that the cookie hangs on. */
    token: TokenRow;
    /** Set on routes for a job or a runner. */
    run: RunRow;
    /** Set if the judge's token is an environment's, and not the trainer's: that environment's place in the spec. */
    environmentPosition: number | undefined;
  }
}

interface Parts {
  params?: z.ZodType;
  querystring?: z.ZodType;
  body?: z.ZodType;
  consumes?: string[];
}

/** A route's options: who may call it, what it is for, and what it takes and gives. */
export function route<const Takes extends Parts, Gives extends z.ZodType>(
  access: Access,
  summary: string,
  takes: Takes,
  gives: Gives,
) {
  const { config, schema } = download(access, summary, takes);
  return { config, schema: { ...schema, response: { 200: gives, '4xx': errorBody } } };
}

/** The options of a route that answers with bytes. */
export function download<const Takes extends Parts>(access: Access, summary: string, takes: Takes) {
  const security = access === 'public' ? [] : [{ bearer: [] }];
  return { config: { access }, schema: { summary, description: `Access: ${access}.`, security, ...takes } };
}

/** The body is a gzipped tar, which the handler reads from `request.raw`. */
export const ARCHIVE = { consumes: ['application/gzip'] };

export const OK = { ok: true } as const;
