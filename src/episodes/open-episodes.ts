import type { EpisodeRecord } from '../contract/episode.ts';
import { MAX_OPEN_EPISODES } from '../contract/limits.ts';
import type { ServedTask } from '../tasks/task-set.ts';
import type { Environment } from './environment.ts';
import { Episode, type EpisodeOptions } from './episode.ts';
import { Groups } from './groups.ts';
import { RequestError } from './request-error.ts';
import { EVALUATION_TRIES } from './scoring.ts';

/** The episodes under way. A slot is taken at a reset, not at a connection, so idle clients hold none. */
export class OpenEpisodes {
  readonly #environment: Environment;
  readonly #open = new Set<Episode>();
  readonly #groups = new Groups();
  #reserved = 0;
  #nextInOrder = 0;
  #isClosed = false;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  /** With no index, tasks are handed out in file order, round and round. */
  async open(index: number | undefined, options: EpisodeOptions, stepTimeoutMs: number): Promise<Episode> {
    const { tasks, attempts, intake, allowance } = this.#environment;
    if (intake.isHeld) return intake.untilReleased(stepTimeoutMs).then(() => this.open(index, options, stepTimeoutMs));
    this.#requireRoom();
    if (allowance && !allowance.take(options.labels.train_step)) return allowance.refuse();
    const task = tasks.at(index ?? this.#nextInOrder++ % tasks.size);
    if (attempts)
      return this.#openAttempt(
        task,
        { ...options, scoreAttempts: Math.max(options.scoreAttempts, EVALUATION_TRIES) },
        stepTimeoutMs,
      );
    const { train_step, validation } = options.labels;
    const group = this.#groups.join(task.index, train_step);
    const grouped = { scoreAttempts: options.scoreAttempts, labels: { train_step, validation, group: group.id } };
    return started(
      this.#add(this.#environment, task, grouped, () => group.open--),
      stepTimeoutMs,
    );
  }

  /**
   * Refuses episodes that cannot all be open at once, since a trainer that plays them in step would wait for ever.
   * Otherwise no other batch gets their room until the caller releases it, one episode at a time as it opens them.
   */
  reserve(count: number): { release(count: number): void } {
    const taken = this.#open.size + this.#reserved;
    const { capacity = MAX_OPEN_EPISODES } = this.#environment.driver;
    if (count > 0 && taken + count > Math.min(capacity, MAX_OPEN_EPISODES)) throw noRoom(count, taken, capacity);
    let held = count;
    this.#reserved += held;
    return {
      release: (released) => {
        this.#reserved -= Math.min(released, held);
        held -= Math.min(released, held);
      },
    };
  }

  abandonAll(): void {
    this.#isClosed = true;
    for (const episode of this.#open) episode.abandon();
  }

  /** An interrupted attempt goes on from where it stood. Starting it afresh would pay for giving up a bad one. */
  async #openAttempt(task: ServedTask, options: EpisodeOptions, stepTimeoutMs: number): Promise<Episode> {
    const { attempts, record } = this.#environment;
    const earlier = attempts?.takeInterrupted(task.index);
    if (!earlier) return started(this.#add(this.#environment, task, options), stepTimeoutMs);
    const recordIfPlayed = (ended: EpisodeRecord) => {
      if (ended.finished || ended.steps.length > earlier.steps.length) record(ended);
      else if (ended.status === 'abandoned') attempts?.leaveInterrupted(earlier);
      // A replay that faults takes back none of the steps that it did not reach.
      else record({ ...ended, steps: earlier.steps });
    };
    const noteStep = (open: EpisodeRecord) => {
      if (open.steps.length > earlier.steps.length) this.#environment.noteStep?.(open);
    };
    const episode = this.#add({ ...this.#environment, record: recordIfPlayed, noteStep }, task, {
      ...options,
      attempt: earlier.attempt,
    });
    // A fault is on record by now, and the client is owed an episode that it can play.
    await started(episode, stepTimeoutMs)
      .then(() => episode.replay(earlier.steps, stepTimeoutMs))
      .catch(() => {});
    if (episode.isOpen) return episode;
    this.#requireRoom();
    return this.#openAttempt(task, options, stepTimeoutMs);
  }

  #add(environment: Environment, task: ServedTask, options: EpisodeOptions, onEnd?: () => void): Episode {
    const episode = new Episode(environment, task, options, () => {
      this.#open.delete(episode);
      onEnd?.();
    });
    this.#open.add(episode);
    return episode;
  }

  #requireRoom(): void {
    if (this.#isClosed) throw new RequestError('SESSION_ERROR', 'The episode server is shutting down.');
    if (this.#open.size >= MAX_OPEN_EPISODES) {
      throw new RequestError('CAPACITY_REACHED', `${MAX_OPEN_EPISODES} episodes are open. Finish or close some first.`);
    }
  }
}

function noRoom(count: number, taken: number, capacity: number): RequestError {
  const batch = `A batch of ${count} episodes does not fit${taken > 0 ? ` beside the ${taken} that are open` : ''}`;
  const why =
    taken + count > MAX_OPEN_EPISODES
      ? `at most ${MAX_OPEN_EPISODES} can be open. Play fewer at once.`
      : `each that calls a tool holds a worker until it ends, and max_workers is ${capacity}. Play fewer at once, or push the environment with "max_workers: ${taken + count}" or more.`;
  return new RequestError('CAPACITY_REACHED', `${batch}: ${why}`);
}

async function started(episode: Episode, timeoutMs: number): Promise<Episode> {
  await episode.start(Date.now() + timeoutMs);
  return episode;
}
