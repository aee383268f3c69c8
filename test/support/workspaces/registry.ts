import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { digestOf } from '../../../src/files/digest.ts';

const MEDIA = 'application/vnd.docker';

/** As much of an image registry as a pull needs, on loopback. */
export class Registry {
  readonly #server: Server;
  readonly #contents = new Map<string, Buffer>();

  static async open(): Promise<Registry> {
    const registry = new Registry();
    await once(registry.#server.listen(0, '127.0.0.1'), 'listening');
    return registry;
  }

  private constructor() {
    this.#server = createServer(({ url = '' }, response) => {
      const content = url === '/v2/' ? Buffer.from('{}') : this.#contents.get(url);
      const type = url.includes('/manifests/') ? `${MEDIA}.distribution.manifest.v2+json` : 'application/json';
      if (content) response.writeHead(200, { 'content-type': type, 'content-length': content.length }).end(content);
      else response.writeHead(404).end('{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}');
    });
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  /** Publishes an image of one layer under the tag "1", and gives its name and its id. */
  publish(repository: string, layer: Buffer, config: object): { name: string; id: string } {
    const blob = (mediaType: string, content: Buffer) => {
      this.#contents.set(`/v2/${repository}/blobs/${digestOf(content)}`, content);
      return { mediaType, size: content.length, digest: digestOf(content) };
    };
    const image = {
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      os: 'linux',
      config,
      rootfs: { type: 'layers', diff_ids: [digestOf(layer)] },
      history: [{ created: '2020-01-01T00:00:00Z' }],
    };
    const manifest = {
      schemaVersion: 2,
      mediaType: `${MEDIA}.distribution.manifest.v2+json`,
      config: blob(`${MEDIA}.container.image.v1+json`, Buffer.from(JSON.stringify(image))),
      layers: [blob(`${MEDIA}.image.rootfs.diff.tar.gzip`, gzipSync(layer, { level: 1 }))],
    };
    const bytes = Buffer.from(JSON.stringify(manifest));
    for (const tag of ['1', digestOf(bytes)]) this.#contents.set(`/v2/${repository}/manifests/${tag}`, bytes);
    return { name: `127.0.0.1:${this.port}/${repository}:1`, id: manifest.config.digest };
  }

  close(): void {
    this.#server.close();
  }
}
