import type { AuthorizationV1Api, BatchV1Api, CoreV1Api } from '@kubernetes/client-node';
import { errnoOf, messageOf } from '../../contract/errors.ts';
import { loadProgram } from '../../installation/installation.ts';
import { EngineAway } from '../executor.ts';
import type { KubernetesSettings } from './settings.ts';

const TIMEOUT_MS = 30_000;

export interface Apis {
  core: CoreV1Api;
  batch: BatchV1Api;
  authorization: AuthorizationV1Api;
}

export class KubernetesClient {
  readonly #settings: KubernetesSettings;
  #apis: Apis | undefined;

  constructor(settings: KubernetesSettings) {
    this.#settings = settings;
  }

  /** Makes one request. It throws `EngineAway`, or an error with the API server's own words and its `status`. */
  async call<Reply>(request: (apis: Apis) => Promise<Reply>): Promise<Reply> {
    let timer: NodeJS.Timeout | undefined;
    const silence = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error('it is silent')), TIMEOUT_MS);
    });
    try {
      this.#apis ??= await this.#connect();
      return await Promise.race([request(this.#apis), silence]);
    } catch (error) {
      const { code: status, body } = error as { code?: unknown; body?: unknown };
      const words = typeof body === 'string' && body.startsWith('{') ? JSON.parse(body).message : undefined;
      if (typeof status === 'number' && status < 500 && ![401, 429].includes(status))
        throw Object.assign(new Error(`Kubernetes: ${words ?? `HTTP ${status}`}`), { status });
      // The kubeconfig may have been mended or renewed by the next time.
      this.#apis = undefined;
      const why = words ?? (typeof status === 'number' ? `HTTP ${status}` : (errnoOf(error) ?? messageOf(error)));
      throw new EngineAway(`Kubernetes cannot be reached (${why}).`);
    } finally {
      clearTimeout(timer);
    }
  }

  /** As `call`, but undefined if the API server answers with that HTTP status. */
  tolerating<Reply>(status: number, request: (apis: Apis) => Promise<Reply>): Promise<Reply | undefined> {
    return this.call(request).catch((error) => (error.status === status ? undefined : Promise.reject(error)));
  }

  async #connect(): Promise<Apis> {
    const library = (await loadProgram('kubernetes')) as typeof import('./library.ts');
    const { kubeconfig, context } = this.#settings;
    const config = new library.KubeConfig();
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else config.loadFromDefault();
    // With no configuration at all, the library makes one up for whatever listens on localhost:8080.
    if (config.getCurrentContext() === 'loaded-context') throw new Error('there is no kubeconfig');
    if (context) config.setCurrentContext(context);
    return {
      core: config.makeApiClient(library.CoreV1Api),
      batch: config.makeApiClient(library.BatchV1Api),
      authorization: config.makeApiClient(library.AuthorizationV1Api),
    };
  }
}
