import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { type Batch, batch } from '../contract/api/ingest.ts';
import { LOOPBACK, listenAs } from '../isolation/listen.ts';
import { runnerClient } from './runner-client.ts';

test('lines reach a server of 0.1.0, which takes them only as a batch', async () => {
  const stored: Batch[] = [];
  const server = createServer(async (request, response) => {
    if (request.url !== '/api/runner/streams/logs')
      return response.writeHead(404).end('{"error":{"code":"not_found","message":"There is no route."}}');
    stored.push(batch.parse(await json(request)));
    return response.end(JSON.stringify({ position: stored.at(-1)?.end }));
  });
  onTestFinished(() => void server.close());
  const url = `http://${await listenAs(server, LOOPBACK, { port: 0 })}`;

  const { send } = runnerClient(() => ({ url }));
  expect(await send('logs', { sender: 'runner', start: 10 }, Buffer.from('"é"\n"b"\n'))).toEqual({ position: 19 });
  expect(stored).toEqual([{ sender: 'runner', start: 10, end: 19, lines: ['"é"', '"b"'] }]);
});

test("the server's URL stays known after the server has gone", async () => {
  const server = createServer((_request, response) => response.end('{}'));
  onTestFinished(() => void server.close());
  const url = `http://${await listenAs(server, LOOPBACK, { port: 0 })}`;
  const endpoint = vi.fn(() => ({ url }));
  const { launch, serverUrl } = runnerClient(endpoint);
  await launch();
  endpoint.mockImplementation(() => expect.unreachable('The server is not running.'));
  expect(serverUrl()).toBe(url);
});
