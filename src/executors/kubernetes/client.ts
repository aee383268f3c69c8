import type {
  AuthorizationV1Api,
  BatchV1Api,
  CoreV1Api,
  Exec,
  Informer,
  KubeConfig,
  V1Pod,
  V1PodList,
  V1ResourceAttributes,
} from '@kubernetes/client-node';
import { errnoOf, messageOf } from '../../contract/errors.ts';
import { loadProgram } from '../../installation/installation.ts';
import { EngineAway } from '../executor.ts';

const TIMEOUT_MS = 30_000;

export interface Apis {
  core: CoreV1Api;
  batch: BatchV1Api;
  authorization: AuthorizationV1Api;
  exec: Exec;
  inform(path: string, list: () => Promise<V1PodList>, labelSelector: string): Informer<V1Pod>;
}

/** A kubeconfig's path or its text. With neither, it is looked for where `kubectl` would look. */
export interface Access {
  kubeconfig?: string;
  text?: string;
  context?: string;
}

export class KubernetesClient {
  readonly #access: Access;
  #apis: Apis | undefined;

  constructor(access: Access) {
    this.#access = access;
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

  async may(resourceAttributes: V1ResourceAttributes): Promise<boolean> {
    const body = { spec: { resourceAttributes } };
    const review = await this.call(({ authorization }) => authorization.createSelfSubjectAccessReview({ body }));
    return review.status?.allowed ?? false;
  }

  async #connect(): Promise<Apis> {
    const [library, config] = [await loadLibrary(), await loadKubeconfig(this.#access)];
    return {
      core: config.makeApiClient(library.CoreV1Api),
      batch: config.makeApiClient(library.BatchV1Api),
      authorization: config.makeApiClient(library.AuthorizationV1Api),
      exec: new library.Exec(config),
      inform: (path, list, labelSelector) => library.makeInformer(config, path, list, labelSelector),
    };
  }
}

export async function loadKubeconfig({ kubeconfig, text, context }: Access): Promise<KubeConfig> {
  const config = new (await loadLibrary()).KubeConfig();
  if (text) config.loadFromString(text);
  else if (kubeconfig) config.loadFromFile(kubeconfig);
  else config.loadFromDefault();
  // With no configuration at all, the library makes one up for whatever listens on localhost:8080.
  if (!text && config.getCurrentContext() === 'loaded-context') throw new Error('there is no kubeconfig');
  if (context) config.setCurrentContext(context);
  return config;
}

const loadLibrary = () => loadProgram('kubernetes') as Promise<typeof import('./library.ts')>;
