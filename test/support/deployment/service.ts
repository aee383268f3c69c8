import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  body: ReturnType<typeof JSON.parse>;
  raw: string;
  at: number;
}

/** `hang` never answers, and `crash` drops the connection. */
export type Reply = 'hang' | 'crash' | { status?: number; headers?: Record<string, string>; body?: unknown };

/** A loopback server that answers as the test says, for the length of that test. */
export async function scriptedService(answer: (request: Received, earlier: Received[]) => Reply | Promise<Reply>) {
  const received: Received[] = [];
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const one = {
      path: request.url ?? '',
      headers: request.headers,
      body: raw && JSON.parse(raw),
      raw,
      at: Date.now(),
    };
    const earlier = [...received];
    received.push(one);
    const reply = await answer(one, earlier);
    if (reply === 'crash') response.destroy();
    if (typeof reply === 'string') return;
    response
      .writeHead(reply.status ?? 200, reply.headers)
      .end(typeof reply.body === 'string' || Buffer.isBuffer(reply.body) ? reply.body : JSON.stringify(reply.body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, url: `http://${host}`, received, close };
}

/** A reply of OpenAI's chat completions API. */
export function completion(content: string | null, { finish_reason = 'stop', refusal = null as string | null } = {}) {
  const choices = [{ index: 0, finish_reason, message: { role: 'assistant', content, refusal } }];
  return {
    id: 'chatcmpl-1',
    object: 'chat.completion',
    choices,
    usage: { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 },
  };
}
