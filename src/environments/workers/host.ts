import { once } from 'node:events';
import { chmodSync, chownSync, mkdtempSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { MAX_PLUGIN_REPLY_CHARACTERS } from '../../contract/limits.ts';
import { temporaryPrefix } from '../../files/abandoned-folders.ts';
import { onLines } from '../../files/lines.ts';
import { SOCKETS_DIR } from '../../files/paths.ts';
import { removeTree } from '../../files/trees.ts';
import { ProcessTree, type TreeOptions } from '../../isolation/process-tree.ts';
import { EpisodeFault } from '../fault.ts';
import type { PluginRole } from './protocol.ts';
import { Worker } from './worker.ts';

const KEPT_OUTPUT_CHARACTERS = 4000;
const SOCKET_NAME = 'workers.sock';

export interface HostOptions {
  role: PluginRole;
  timeoutMs: number;
  maxWorkers: number;
  /** A worker that has been lent is ended, so that nothing of one episode reaches the next. */
  isSingleUse?: boolean;
  /** The socket's path is appended to the command. */
  tree: TreeOptions;
  onOutput?: (text: string) => void;
  /** Called with true when a request has waited a while because all `maxWorkers` are lent, and with false when that is over. */
  onFull?: (isFull: boolean) => void;
}

/** The server's end of one host process. Once that has died, make another. */
export class PluginHost {
  readonly #options: HostOptions;
  readonly #socketDir: string;
  readonly #listener: Server;
  readonly #tree: ProcessTree;
  readonly #arriving = new Map<string, (worker: Worker | undefined) => void>();
  #nextId = 0;
  #output = '';
  #closing: Promise<void> | undefined;

  constructor(options: HostOptions) {
    const { command, mounts, confinement } = options.tree;
    this.#options = options;
    this.#socketDir = mkdtempSync(temporaryPrefix(SOCKETS_DIR));
    const socketPath = join(this.#socketDir, SOCKET_NAME);
    this.#listener = createServer((socket) => this.#greet(socket)).listen(socketPath);
    if (confinement?.user) {
      chownSync(socketPath, confinement.user.uid, confinement.user.gid);
      chmodSync(this.#socketDir, 0o711);
    }
    this.#tree = new ProcessTree({
      ...options.tree,
      command: [...command, socketPath],
      mounts: [...mounts, { source: this.#socketDir, access: 'read' }],
      stdin: 'pipe',
    });
    this.#tree.output.setEncoding('utf8').on('data', (text: string) => {
      this.#output = (this.#output + text).slice(-KEPT_OUTPUT_CHARACTERS);
      options.onOutput?.(text);
    });
    void this.#tree.exited.then(() => this.close());
  }

  get isAlive(): boolean {
    return !this.#closing;
  }

  async spawnWorker(timeoutMs: number): Promise<Worker> {
    const id = String(this.#nextId++);
    const timer = setTimeout(() => this.#arriving.get(id)?.(undefined), timeoutMs);
    const worker = await new Promise<Worker | undefined>((resolve) => {
      this.#arriving.set(id, resolve);
      this.#tree.input?.write(`spawn ${id}\n`);
    });
    clearTimeout(timer);
    this.#arriving.delete(id);
    if (!worker) throw new EpisodeFault(this.#options.role, 'its worker process did not start', this.#output);
    return worker;
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      const drained = this.#tree.output.closed || once(this.#tree.output, 'close');
      await this.#tree.kill();
      await drained;
      for (const arrive of this.#arriving.values()) arrive(undefined);
      this.#listener.close();
      await removeTree(this.#socketDir);
    })();
    return this.#closing;
  }

  #greet(socket: Socket): void {
    let worker: Worker | undefined;
    socket.on('error', () => socket.destroy());
    const onLine = (line: string) => {
      if (worker) return worker.receive(line);
      const arrive = this.#arriving.get(line);
      if (!arrive) return void socket.destroy();
      worker = new Worker(socket, {
        role: this.#options.role,
        timeoutMs: this.#options.timeoutMs,
        kill: () => this.#tree.input?.write(`kill ${line}\n`),
        recentOutput: () => this.#output,
      });
      arrive(worker);
    };
    const onExcess = () => (worker ? worker.refuseLongReply() : socket.destroy());
    onLines(socket, onLine, { characters: MAX_PLUGIN_REPLY_CHARACTERS, onExcess });
  }
}
