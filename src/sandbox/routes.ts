import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import createRouter from 'find-my-way';
import { messageOf } from '../contract/errors.ts';
import { shapeProblem } from '../contract/json-shape.ts';
import { formatBytes } from '../text/sizes.ts';
import { jsonOrUndefined, readBody } from './body.ts';
import { MAX_BODY_BYTES, MAX_TIMEOUT_SECONDS } from './limits.ts';
import { type Backend, Overloaded, RunRequest, type RunResponse, sandboxError } from './protocol.ts';
import type { Queue } from './queue.ts';

interface Service {
  backend: Backend;
  queue: Queue;
  token: string;
  onStart?(): void;
  onFault(message: string, startedAt: number): void;
  onResult?(): void;
}

interface Reply {
  status: number;
  body: unknown;
}

interface Route {
  method: string;
  path: string;
  handle(service: Service, request: IncomingMessage): Promise<Reply>;
}

const ROUTES: Route[] = [
  { method: 'POST', path: '/run_code', handle: handleRunCode },
  { method: 'GET', path: '/v1/ping', handle: async () => ({ status: 200, body: 'pong' }) },
];

/** A path prefix that carries the token, for clients that cannot send a header. */
export function tokenPath(token: string): string {
  return `/t/${encodeURIComponent(token)}`;
}

/** This uses Fastify's router alone. The whole of Fastify would make the runner's bundle 1 MB larger. */
export function sandboxRoutes(service: Service): RequestListener {
  const router = createRouter({
    ignoreTrailingSlash: true,
    ignoreDuplicateSlashes: true,
    maxParamLength: Number.POSITIVE_INFINITY,
    defaultRoute: (_, response) => send(response, refusal(404, 'The sandbox serves POST /run_code and GET /v1/ping.')),
  });
  for (const route of ROUTES) {
    for (const path of [route.path, `/t/:token${route.path}`]) {
      router.all(path, (request, response, { token }) =>
        answer(service, route, request, token).then(
          (reply) => send(response, reply),
          () => response.destroy(),
        ),
      );
    }
  }
  return (request, response) => router.lookup(request, response);
}

async function answer(service: Service, route: Route, request: IncomingMessage, tokenInPath?: string): Promise<Reply> {
  const { token } = service;
  if (!matches(tokenInPath, token) && !matches(request.headers.authorization, `Bearer ${token}`))
    return refusal(401, "Send the sandbox's token, as a Bearer header or in the path.");
  if (request.method !== route.method) return refusal(405, `Use ${route.method} for ${route.path}.`);
  return route.handle(service, request);
}

async function handleRunCode(service: Service, request: IncomingMessage): Promise<Reply> {
  const text = await readBody(request);
  if (text === undefined) return refusal(413, `The request is over ${formatBytes(MAX_BODY_BYTES)}. Send less.`);
  const problem = shapeProblem(text);
  if (problem) return refusal(413, `The request ${problem}`);
  const parsed = RunRequest.safeParse(jsonOrUndefined(text));
  if (parsed.success) {
    const queueSeconds =
      Math.min(Number(request.headers['x-queue-timeout']) || 0, MAX_TIMEOUT_SECONDS) || maxWaitSeconds(parsed.data);
    return runCode(service, parsed.data, queueSeconds, () => request.socket.destroyed);
  }
  const detail = parsed.error.issues.map(({ path, message, code }) => ({
    loc: ['body', ...path],
    msg: message,
    type: code,
  }));
  return { status: 422, body: { detail } };
}

async function runCode(
  service: Service,
  request: RunRequest,
  queueSeconds: number,
  isAbandoned: () => boolean,
): Promise<Reply> {
  const { backend, queue, onFault } = service;
  const startedAt = Date.now();
  service.onStart?.();
  let body: RunResponse;
  try {
    body = await queue.run(queueSeconds, async () =>
      isAbandoned() ? sandboxError('A client gave up before the sandbox had room for its code.') : backend.run(request),
    );
  } catch (error) {
    if (error instanceof Overloaded) {
      const message = `The sandbox is overloaded: ${error.message}.`;
      onFault(message, startedAt);
      return refusal(504, message);
    }
    body = sandboxError(`The sandbox could not run the code: ${messageOf(error)}.`);
  }
  if (body.status === 'SandboxError') onFault(body.message || 'The sandbox failed, and gave no reason.', startedAt);
  else service.onResult?.();
  return { status: 200, body };
}

/**
 * verl allows a request both of its timeouts and 10 s more, and after that scores it 0 without a retry. Waiting may
 * take most of those 10 s, and some of the compiler's time where nothing is compiled.
 */
function maxWaitSeconds({ language, compile_timeout }: RunRequest): number {
  return 8 + (['python', 'bash', 'nodejs'].includes(language) ? Math.min(compile_timeout, 7) : 0);
}

function matches(given: string | undefined, expected: string): boolean {
  const [a, b] = [Buffer.from(given ?? ''), Buffer.from(expected)];
  return given !== undefined && a.length === b.length && timingSafeEqual(a, b);
}

function send(response: ServerResponse, { status, body }: Reply): void {
  const json = JSON.stringify(body);
  response.writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(json) });
  response.end(json);
}

function refusal(status: number, detail: string): Reply {
  return { status, body: { detail } };
}
