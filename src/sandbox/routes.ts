import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, RequestListener } from 'node:http';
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
  onFault(message: string): void;
  onResult?(): void;
}

interface Reply {
  status: number;
  body: unknown;
}

const ROUTE = /^(?:\/t\/([^/]+))?\/+(run_code|v1\/ping)\/?(?:\?.*)?$/;

/** For clients that can send no header. */
export function tokenPath(token: string): string {
  return `/t/${encodeURIComponent(token)}`;
}

export function sandboxRoutes(service: Service): RequestListener {
  return (request, response) => {
    route(service, request).then(
      ({ status, body }) => {
        const json = JSON.stringify(body);
        response.writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(json) });
        response.end(json);
      },
      () => response.destroy(),
    );
  };
}

async function route(service: Service, request: IncomingMessage): Promise<Reply> {
  const [, tokenInPath, name] = ROUTE.exec(request.url ?? '') ?? [];
  if (!name) return refusal(404, 'The sandbox serves POST /run_code and GET /v1/ping.');
  const known =
    matches(tokenInPath, encodeURIComponent(service.token)) ||
    matches(request.headers.authorization, `Bearer ${service.token}`);
  if (!known) return refusal(401, "Send the sandbox's token, as a Bearer header or in the path.");
  const method = name === 'run_code' ? 'POST' : 'GET';
  if (request.method !== method) return refusal(405, `Use ${method} for /${name}.`);
  if (method === 'GET') return { status: 200, body: 'pong' };

  const text = await readBody(request);
  if (text === undefined) return refusal(413, `The request is over ${formatBytes(MAX_BODY_BYTES)}. Send less.`);
  const problem = shapeProblem(text);
  if (problem) return refusal(413, `The request ${problem}`);
  const parsed = RunRequest.safeParse(jsonOrUndefined(text));
  if (parsed.success) {
    const patience =
      Math.min(Number(request.headers['x-queue-timeout']) || 0, MAX_TIMEOUT_SECONDS) || maxWaitSeconds(parsed.data);
    return runCode(service, parsed.data, patience, () => request.socket.destroyed);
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
  let body: RunResponse;
  try {
    body = await queue.run(queueSeconds, async () =>
      isAbandoned() ? sandboxError('A client gave up before the sandbox had room for its code.') : backend.run(request),
    );
  } catch (error) {
    if (error instanceof Overloaded) {
      const message = `The sandbox is overloaded: ${error.message}.`;
      onFault(message);
      return refusal(504, message);
    }
    body = sandboxError(`The sandbox could not run the code: ${messageOf(error)}.`);
  }
  if (body.status === 'SandboxError') onFault(body.message || 'The sandbox failed, and gave no reason.');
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

function refusal(status: number, detail: string): Reply {
  return { status, body: { detail } };
}
