import { createWriteStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../contract/errors.ts';
import { EngineAway, type ImageStore } from '../executor.ts';
import { type DockerApi, tolerate } from './docker-api.ts';

/** A pull takes minutes, so it goes on in the background while its caller comes back to ask. */
export class Images implements ImageStore {
  readonly #api: DockerApi;
  readonly #pulls = new Map<string, Promise<void>>();

  constructor(api: DockerApi) {
    this.#api = api;
  }

  async idOf(image: string, timeoutMs: number): Promise<string | undefined> {
    const find = async () => (await this.#api.find<{ Id: string }>(`/images/${image}/json`))?.Id;
    const present = await find();
    if (present) {
      this.#pulls.delete(image);
      return present;
    }
    const pull = this.#pulls.get(image) ?? this.#pull(image);
    this.#pulls.set(image, pull);
    const outcome = pull.then(
      () => 'pulled' as const,
      (error: Error) => error,
    );
    const ended = await Promise.race([outcome, sleep(timeoutMs, undefined, { ref: false })]);
    if (!ended) return undefined;
    this.#pulls.delete(image);
    if (ended === 'pulled') return find();
    if (ended instanceof EngineAway) throw ended;
    const advice = 'Check its name. If it needs a login, run "docker pull" on the server\'s machine first';
    throw new Error(`The image ${image} cannot be pulled (${messageOf(ended)}). ${advice}`);
  }

  /** Docker exports only containers, so this creates one, and never starts it. */
  async export(imageId: string, file: string): Promise<void> {
    const body = { Image: imageId, Entrypoint: ['none'], NetworkDisabled: true };
    const { Id: container } = await this.#api.json<{ Id: string }>('POST', '/containers/create', body);
    try {
      await pipeline(await this.#api.stream('GET', `/containers/${container}/export`), createWriteStream(file));
    } finally {
      await this.#api.json('DELETE', `/containers/${container}?v=1`).catch(tolerate(404));
    }
  }

  async #pull(image: string): Promise<void> {
    // With no tag, the daemon would pull every tag that there is.
    const tagged = /[:@][^/]*$/.test(image) ? image : `${image}:latest`;
    const progress = await this.#api.stream('POST', `/images/create?fromImage=${encodeURIComponent(tagged)}`);
    for await (const line of createInterface({ input: progress })) {
      const { error } = JSON.parse(line || '{}');
      if (error) throw new Error(error);
    }
  }
}
