// Keeps a PrivateNetwork alive. A socket stays in the namespace that made it, so handing one over bridges the two.
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

process.on('message', (order, socket) => {
  if (socket) return pipeline(socket, connect(order.connect, '127.0.0.1'), socket, () => {});
  if (!order.listen) return;
  const door = createServer().listen(order.listen, '127.0.0.1', () => process.send('door', door, () => door.close()));
});
process.on('disconnect', () => process.exit());
setTimeout(() => process.exit(), 3_600_000);
process.send('ready');
