import type { FastifyReply, FastifyRequest } from 'fastify';
import type { TrainplaneError } from '../../contract/errors.ts';
import { FAILED_LOGIN_WINDOW_S, MAX_FAILED_LOGINS } from '../../contract/limits.ts';
import type { FailedLogins } from '../accounts/failed-logins.ts';
import { cookieName } from '../console/guards.ts';
import { bearerOf } from './access.ts';

/** The code stays `unauthenticated` under a throttle, as that is how a runner learns that its run is over. */
export function refuseLogin(
  failedLogins: FailedLogins,
  { code, message, httpStatus }: TrainplaneError,
  request: FastifyRequest,
  reply: FastifyReply,
): FastifyReply {
  const secret = secretOf(request);
  const throttle = secret ? failedLogins.record(request.ip, secret) : undefined;
  if (!throttle) return reply.status(httpStatus).send({ error: { code, message } });
  const cause = `Over ${MAX_FAILED_LOGINS} wrong tokens came from ${request.ip} within ${FAILED_LOGIN_WINDOW_S} s`;
  if (throttle.isNew) request.log.warn({ address: request.ip }, cause);
  const advice = `Wait ${throttle.retryAfterS} s; a valid token works meanwhile.`;
  return reply
    .status(429)
    .header('retry-after', throttle.retryAfterS)
    .send({ error: { code, message: `${cause}, and this is another. ${advice} ${message}` } });
}

function secretOf(request: FastifyRequest): string | undefined {
  if (request.routeOptions.config.access === 'public') return JSON.stringify(request.body);
  return bearerOf(request) || request.cookies[cookieName(request)];
}
