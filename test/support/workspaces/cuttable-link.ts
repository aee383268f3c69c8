import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** A way to a port of loopback, for one test. It can be cut with a reset, or go silent as a lost machine does. */
export async function cuttableLink(target: number) {
  const sockets = new Set<Socket>();
  const server = createServer((near) => {
    const far = connect(target, '127.0.0.1');
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}));
    near.pipe(far).pipe(near);
  });
  const end = (how: (socket: Socket) => unknown) => () => {
    server.close();
    for (const socket of sockets) how(socket);
  };
  const cut = end((socket) => socket.destroy());
  onTestFinished(cut);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as AddressInfo).port, cut, silence: end((socket) => socket.unpipe().pause()) };
}
