import type { Environment } from './environment.ts';
import { Episode, type EpisodeTerms } from './episode.ts';
import { RequestError } from './errors.ts';

const MAX_OPEN_EPISODES = 16_384;

/** The episodes under way. A slot is taken at a reset, not at a connection, so idle clients hold none. */
export class OpenEpisodes {
  readonly #environment: Environment;
  readonly #open = new Set<Episode>();
  #nextInOrder = 0;
  #isClosed = false;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  /** With no index, tasks are handed out in file order, round and round. */
  open(index: number | undefined, terms: EpisodeTerms): Episode {
    if (this.#isClosed) throw new RequestError('SESSION_ERROR', 'The episode server is shutting down.');
    if (this.#open.size >= MAX_OPEN_EPISODES) {
      throw new RequestError('CAPACITY_REACHED', `${MAX_OPEN_EPISODES} episodes are open. Finish or close some first.`);
    }
    const { tasks } = this.#environment;
    const task = tasks.at(index ?? this.#nextInOrder++ % tasks.size);
    const episode = new Episode(this.#environment, task, terms, () => this.#open.delete(episode));
    this.#open.add(episode);
    return episode;
  }

  abandonAll(): void {
    this.#isClosed = true;
    for (const episode of this.#open) episode.abandon();
  }
}
