// Why a call did not get an answer from Trainplane. python/tuneplane/_client/failures.py mirrors these.
import { type ErrorCode, errnoOf, messageOf, TrainplaneError } from '../contract/errors.ts';

const BODY_LIMIT = "raise the proxy's limit on a request's body, which in nginx is client_max_body_size";
const UNKNOWN_AUTHORITY =
  /^(UNABLE_TO_(VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT)|(DEPTH_ZERO_)?SELF_SIGNED_CERT|CERT_(UNTRUSTED|SIGNATURE_FAILURE))/;
/** As nginx, Go's servers and Apache put it. */
const PLAIN_TO_TLS = /plain HTTP|HTTP request to an HTTPS/i;

/** A proxy, a certificate or the address is in the way, and stays so until a person changes something. */
export class Obstacle extends TrainplaneError {}

export function refusalIn(body: string, server: string, status = 0, location?: string): TrainplaneError {
  try {
    const { error } = JSON.parse(body) as { error: { code: ErrorCode; message: string } };
    // Gateways have errors of the same shape, with a number or a capitalised word as their code.
    if (/^[a-z_]+$/.test(error.code) && error.code && error.message)
      return new TrainplaneError(error.code, error.message);
  } catch {
    // It is a proxy's page, or another program's.
  }
  return proxysAnswer(body, server, status, location) ?? notTrainplane(server, status);
}

export function unreachable(server: string, cause: unknown): TrainplaneError {
  const why = errnoOf(cause) ?? messageOf(cause);
  const problem = certificateProblem(cause, 'the environment of the program that connects') ?? schemeProblem(cause);
  if (problem)
    return new Obstacle('failed', `There is no secure connection to ${server} (${why}). ${problem}`, { cause });
  // A port that expects TLS may simply hang up on anything else.
  const mayWantTls = server.startsWith('http:') && /^(ECONNRESET|HPE_)/.test(why);
  const hint = mayWantTls ? ' If that port expects TLS, write https://.' : '';
  const message = `The server at ${server} cannot be reached (${why}). Check that it is running, and its address.${hint}`;
  return new TrainplaneError('server_unreachable', message, { cause });
}

export function notTrainplane(server: string, status: number | undefined): TrainplaneError {
  return unreachable(server, `something else answered, with HTTP ${status}`);
}

/** A proxy may hang up right after its 413, and a sender that is still writing then never reads it. */
export function uploadCutOff(server: string, cause: unknown): TrainplaneError {
  const message = `${server} closed the connection during an upload (${errnoOf(cause)}). If other commands work, a proxy probably refused its size: ask an administrator to ${BODY_LIMIT}. If not, the server has stopped.`;
  return new TrainplaneError('server_unreachable', message, { cause });
}

/** What is wrong with the other side's certificate, and what to do. `where` is where a variable must be set. */
export function certificateProblem(cause: unknown, where: string): string | undefined {
  const code = String(errnoOf(cause));
  if (UNKNOWN_AUTHORITY.test(code))
    return `Its certificate comes from an authority that is not trusted here, such as a private CA. Set NODE_EXTRA_CA_CERTS to that CA's PEM file, in ${where}.`;
  if (code === 'CERT_HAS_EXPIRED')
    return "Its certificate has expired. Ask its administrator to renew it, and check this machine's clock.";
  if (code === 'CERT_NOT_YET_VALID') return "Its certificate is not valid yet. Check this machine's clock.";
  if (code !== 'ERR_TLS_CERT_ALTNAME_INVALID') return undefined;
  const names = Object(cause).cert?.subjectaltname ?? 'none is listed';
  return `Its certificate is for another name (${names}). Use that name, or ask its administrator for a certificate with this one.`;
}

function schemeProblem(cause: unknown): string | undefined {
  const isPlain = /wrong version number|packet length too long/.test(messageOf(cause));
  return isPlain ? 'That port does not speak TLS. Write http://, or use the port of the TLS proxy.' : undefined;
}

/** None of these is `unauthenticated`, which tells a user to log in, and a runner that its run is over. */
function proxysAnswer(body: string, server: string, status: number, location = ''): TrainplaneError | undefined {
  const proxy = `A proxy in front of ${server}`;
  if (status === 413) {
    const message = `${proxy} refused the request as too large (HTTP 413). Ask an administrator to ${BODY_LIMIT}.`;
    return new Obstacle('too_large', message);
  }
  if ([401, 403, 407].includes(status)) {
    const message = `${proxy} refused the request (HTTP ${status}), and Trainplane never saw it. Ask an administrator to let /api/ through from this machine, with its Authorization header and no login of the proxy's own.`;
    return new Obstacle('forbidden', message);
  }
  if (status >= 300 && status < 400) {
    const message = `${server} redirects to ${location.split('?')[0] || 'another address'} (HTTP ${status}), and a token is never sent on. If Trainplane is there, use that server's address. If it is a login page, ask an administrator to let /api/ through.`;
    return new Obstacle('failed', message);
  }
  if (status === 400 && PLAIN_TO_TLS.test(body))
    return new Obstacle('failed', `The port of ${server} expects TLS. Write ${server.replace(/^http:/, 'https:')}.`);
  if (status === 502 || status === 503) {
    const message = `${proxy} cannot reach Trainplane (HTTP ${status}). It may be restarting. If this lasts, ask an administrator to check the server, and the address that the proxy has for it.`;
    return new TrainplaneError('server_unreachable', message);
  }
  if (status !== 504) return undefined;
  const message = `${proxy} gave up waiting for Trainplane (HTTP 504), which may still carry the request out. If this recurs, ask an administrator to raise the proxy's timeout, which in nginx is proxy_read_timeout.`;
  return new TrainplaneError('server_unreachable', message);
}
