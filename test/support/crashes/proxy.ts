import { once } from 'node:events';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { readJsonFile } from '../../../src/files/json-file.ts';
import type { ServerAddress } from '../../../src/isolation/server-address.ts';
import type { Enclosure } from './enclosure.ts';

export type Loss = 'requests' | 'answers';

const UPLOAD_CHUNK_BYTES = 16_384;
const UPLOAD_PAUSE_MS = 10;

/** Stands between the server and all that calls it, by putting its own address in the file where they look it up. */
export class LossyProxy {
  /** Each server that has run, the latest last. */
  readonly servers: ServerAddress[] = [];
  losing: Loss | undefined;
  /** How many batches for ingest, or answers to them, it has lost. */
  lost = 0;
  readonly #listener = createServer((socket) => this.#relay(socket));
  readonly #enclosure: Enclosure;
  readonly #addressFile: string;
  readonly #watch = setInterval(() => this.#follow(), 20);

  constructor(enclosure: Enclosure, addressFile: string) {
    this.#enclosure = enclosure;
    this.#addressFile = enclosure.path(addressFile);
  }

  async listen(): Promise<void> {
    await once(this.#listener.listen(0, '127.0.0.1'), 'listening');
  }

  /** Undefined while none is alive, as its port may then be anyone's. */
  get serverUrl(): string | undefined {
    this.#follow();
    const { pid, url } = this.servers.at(-1) ?? {};
    try {
      return readFileSync(this.#enclosure.path(`/proc/${pid}/cmdline`), 'utf8') ? url : undefined;
    } catch {
      return undefined;
    }
  }

  close(): void {
    clearInterval(this.#watch);
    this.#listener.close();
  }

  #follow(): void {
    const url = `http://127.0.0.1:${(this.#listener.address() as AddressInfo | null)?.port}`;
    const address = readJsonFile<ServerAddress>(this.#addressFile);
    if (!address || address.url === url) return;
    if (address.pid !== this.servers.at(-1)?.pid) this.servers.push(address);
    try {
      writeFileSync(`${this.#addressFile}.proxied`, JSON.stringify({ ...address, url }));
      renameSync(`${this.#addressFile}.proxied`, this.#addressFile);
    } catch {
      // The disk is full, so callers go straight to the server for now.
    }
  }

  #relay(caller: Socket): void {
    const url = this.serverUrl;
    if (!url) return void caller.destroy();
    const server = connect(Number(new URL(url).port), '127.0.0.1');
    let isIngest = false;
    const pass = (chunk: Buffer, kind: Loss, to: Socket) => {
      if (this.losing !== kind) return void to.write(chunk);
      if (isIngest) this.lost += 1;
      for (const socket of [caller, server]) socket.destroy();
    };
    caller.setNoDelay().on('data', (chunk) => {
      const [, path] = /^[A-Z]+ (\/\S+) HTTP/.exec(chunk.toString('latin1', 0, 400)) ?? [];
      if (path) isIngest = /^\/api\/(ingest|runner\/streams)\//.test(path);
      pass(chunk, 'requests', server);
      // An upload that took no time could not be interrupted.
      if (chunk.length > UPLOAD_CHUNK_BYTES) setTimeout(() => caller.resume(), UPLOAD_PAUSE_MS, caller.pause());
    });
    server.setNoDelay().on('data', (chunk) => pass(chunk, 'answers', caller));
    caller.on('error', () => {}).on('close', () => server.destroy());
    server.on('error', () => {}).on('close', () => caller.destroySoon());
  }
}
