import { once } from 'node:events';
import { type AddressInfo, createServer, isIP, isIPv6, type Server } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/**
 * Listens where others reach this machine as `host`, and gives `host:port`. A name may mean loopback to the machine
 * itself and something else to the others, so with a name it listens on every address.
 */
export async function listenAs(server: Server, host: string, { port = 0, backlog = 511 } = {}): Promise<string> {
  await once(server.listen({ host: isIP(host) ? host : undefined, port, backlog }), 'listening');
  return `${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** For a program that must be told its port beforehand. Another process may take it meanwhile. */
export async function freePort(): Promise<number> {
  const server = createServer();
  const { port } = new URL(`tcp://${await listenAs(server, LOOPBACK)}`);
  await once(server.close(), 'close');
  return Number(port);
}
