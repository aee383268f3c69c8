import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';

/**
 * A network namespace with only loopback up, for Ray, which probes outside addresses. It needs root. Its holder leaves
 * on `close`, with the test process, or after an hour, and the namespace goes with the last process in it.
 */
export class PrivateNetwork {
  readonly #holder: ChildProcess;
  readonly #doors: Server[] = [];

  static async open(): Promise<PrivateNetwork> {
    const command = [process.execPath, join(INSTALL_ROOT, 'test/support/machine/network-holder.mjs')];
    const holder = spawn('unshare', ['--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...command], {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    const [first] = await Promise.race([once(holder, 'message'), once(holder, 'exit')]);
    if (first !== 'ready') throw new Error('No network namespace could be made. That takes root, unshare and ip.');
    return new PrivateNetwork(holder);
  }

  private constructor(holder: ChildProcess) {
    this.#holder = holder;
  }

  /** The command that runs `command` inside. */
  enter(command: string[]): string[] {
    return ['nsenter', `--net=/proc/${this.#holder.pid}/ns/net`, '--', ...command];
  }

  /** Lets the test reach a port inside, by the port of its own loopback that this gives. */
  async reach(innerPort: () => number): Promise<number> {
    const door = createServer({ pauseOnConnect: true }, (socket) =>
      this.#holder.send({ connect: innerPort() }, socket),
    );
    this.#doors.push(door);
    await once(door.listen(0, '127.0.0.1'), 'listening');
    return (door.address() as AddressInfo).port;
  }

  /** Makes a server of the test's own, such as a scripted model, answer inside on the same port of 127.0.0.1. */
  async admit(port: number): Promise<void> {
    this.#holder.send({ listen: port });
    const [, door] = (await once(this.#holder, 'message')) as [string, Server];
    this.#doors.push(door.on('connection', (socket) => splice(socket, connect(port, '127.0.0.1'))));
  }

  close(): void {
    for (const door of this.#doors) door.close();
    this.#holder.kill();
  }
}

function splice(near: Socket, far: Socket): void {
  near.on('error', () => far.destroy()).pipe(far);
  far.on('error', () => near.destroy()).pipe(near);
}
