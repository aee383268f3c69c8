import type { EpisodeRecord } from '../contract/episode.ts';
import { MAX_OPEN_EPISODES } from '../contract/limits.ts';
import { RequestError } from '../environments/fault.ts';
import type { ServedTask } from '../tasks/task-set.ts';
import type { Environment } from './environment.ts';
import { Episode, type EpisodeTerms } from './episode.ts';
import { Groups } from './groups.ts';
import { EVALUATION_TRIES } from './retry.ts';

/** The episodes under way. A slot is taken at a reset, not at a connection, so idle clients hold none. */
export class OpenEpisodes {
  readonly #environment: Environment;
  readonly #open = new Set<Episode>();
  readonly #groups = new Groups();
  #nextInOrder = 0;
  #isClosed = false;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  /** With no index, tasks are handed out in file order, round and round. */
  open(index: number | undefined, terms: EpisodeTerms, stepTimeoutMs: number): Episode | Promise<Episode> {
    const { tasks, attempts, intake } = this.#environment;
    if (intake.isHeld) return intake.untilReleased(stepTimeoutMs).then(() => this.open(index, terms, stepTimeoutMs));
    this.#requireRoom();
    const task = tasks.at(index ?? this.#nextInOrder++ % tasks.size);
    if (attempts)
      return this.#openAttempt(
        task,
        { ...terms, scoreAttempts: Math.max(terms.scoreAttempts, EVALUATION_TRIES) },
        stepTimeoutMs,
      );
    const { train_step, validation } = terms.labels;
    const group = this.#groups.join(task.index, train_step);
    const grouped = { scoreAttempts: terms.scoreAttempts, labels: { train_step, validation, group: group.id } };
    return this.#start(this.#environment, task, grouped, () => group.open--);
  }

  abandonAll(): void {
    this.#isClosed = true;
    for (const episode of this.#open) episode.abandon();
  }

  /** An interrupted attempt goes on from where it stood. Starting it afresh would pay for giving up a bad one. */
  async #openAttempt(task: ServedTask, terms: EpisodeTerms, stepTimeoutMs: number): Promise<Episode> {
    const { attempts, record } = this.#environment;
    const earlier = attempts?.takeInterrupted(task.index);
    if (!earlier) return this.#start(this.#environment, task, terms);
    const recordIfPlayed = (ended: EpisodeRecord) => {
      if (ended.finished || ended.steps.length > earlier.steps.length) record(ended);
      else if (ended.status === 'abandoned') attempts?.leaveInterrupted(earlier);
      // A replay that faults takes back none of the steps that it did not reach.
      else record({ ...ended, steps: earlier.steps });
    };
    const noteStep = (open: EpisodeRecord) => {
      if (open.steps.length > earlier.steps.length) this.#environment.noteStep?.(open);
    };
    const episode = this.#start({ ...this.#environment, record: recordIfPlayed, noteStep }, task, {
      ...terms,
      attempt: earlier.attempt,
    });
    // A fault is on record by now, and the client is owed an episode that it can play.
    await episode.replay(earlier.steps, stepTimeoutMs).catch(() => {});
    if (episode.isOpen) return episode;
    this.#requireRoom();
    return this.#openAttempt(task, terms, stepTimeoutMs);
  }

  #start(environment: Environment, task: ServedTask, terms: EpisodeTerms, onEnd?: () => void): Episode {
    const episode = new Episode(environment, task, terms, () => {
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
