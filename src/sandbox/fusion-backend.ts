import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { errnoOf, messageOf } from '../contract/errors.ts';
import { jsonOrUndefined, readBody } from './body.ts';
import { type Backend, Overloaded, type RunRequest, RunResponse, timeoutMs } from './protocol.ts';

const BUSY = [429, 503, 504];
const PING_TIMEOUT_MS = 10_000;

/** An external Sandbox Fusion server. Its URL may hold a credential, and jobs read our messages, so none quotes it. */
export class FusionBackend implements Backend {
  readonly #base: string;
  readonly #underWay = new Set<AbortController>();

  constructor(url: string) {
    this.#base = url.replace(/(\/run_code)?\/*$/, '');
  }

  async run(request: RunRequest): Promise<RunResponse> {
    const response = await this.#run(request);
    // A missing toolchain reads as exit 127, which any program can also choose. An empty one tells the two apart.
    if (isNotFound(response) && isNotFound(await this.#run({ ...request, code: '', files: {}, fetch_files: [] }))) {
      throw new Error(`the external server has no toolchain for ${request.language}`);
    }
    return response;
  }

  async #run(request: RunRequest): Promise<RunResponse> {
    const response = RunResponse.safeParse(await this.#call('/run_code', timeoutMs(request), request)).data;
    if (!response || (response.status !== 'SandboxError' && !response.run_result && !response.compile_result)) {
      throw new Error("the external server's answer is not a Sandbox Fusion result");
    }
    return response;
  }

  async ping(): Promise<void> {
    if ((await this.#call('/v1/ping', PING_TIMEOUT_MS)) === 'pong') return;
    throw new Error('the external server does not answer /v1/ping with "pong"');
  }

  async close(): Promise<void> {
    for (const call of this.#underWay) call.abort();
  }

  async #call(path: string, timeoutMs: number, payload?: object): Promise<unknown> {
    const { status, body } = await this.#exchange(path, timeoutMs, payload);
    if (status === 200) return jsonOrUndefined(body);
    const problem = `the external server answered ${path} with HTTP ${status}`;
    throw BUSY.includes(status) ? new Overloaded(problem) : new Error(problem);
  }

  async #exchange(path: string, timeoutMs: number, payload?: object): Promise<{ status: number; body?: string }> {
    const call = new AbortController();
    const timer = setTimeout(() => call.abort(), timeoutMs);
    this.#underWay.add(call);
    try {
      const url = new URL(this.#base + path);
      const send = url.protocol === 'https:' ? httpsRequest : httpRequest;
      const headers = { 'content-type': 'application/json' };
      // A connection each: reusing one that the server is just closing would be a fault.
      const options = { method: payload ? 'POST' : 'GET', headers, signal: call.signal, agent: false };
      const reply = await new Promise<IncomingMessage>((resolve, reject) => {
        send(url, options, resolve).on('error', reject).end(JSON.stringify(payload));
      });
      return { status: reply.statusCode ?? 0, body: await readBody(reply) };
    } catch (error) {
      const reason = call.signal.aborted ? `within ${timeoutMs / 1000} s` : `(${errnoOf(error) ?? messageOf(error)})`;
      throw new Error(`the external server did not answer ${reason}`, { cause: error });
    } finally {
      clearTimeout(timer);
      this.#underWay.delete(call);
    }
  }
}

function isNotFound({ compile_result, run_result }: RunResponse): boolean {
  return (run_result ?? compile_result)?.return_code === 127;
}
