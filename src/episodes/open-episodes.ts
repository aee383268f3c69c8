import type { EpisodeRecord } from '../contract/episode.ts';
import { MAX_OPEN_EPISODES } from '../contract/limits.ts';
import type { ServedTask } from '../tasks/task-set.ts';
import type { Environment } from './environment.ts';
import { Episode, type EpisodeOptions } from './episode.ts';
import { Groups } from './groups.ts';
import type { Member, Mix } from './mix.ts';
import { RequestError } from './request-error.ts';
import { EVALUATION_TRIES } from './scoring.ts';

export interface Opening {
  /** Among all the tasks that are served. Without it, the next is handed out. */
  index: number | undefined;
  episodeOptions: EpisodeOptions;
  replyTimeoutMs: number;
}

/** The episodes under way. A slot is taken at a reset, not at a connection, so idle clients hold none. */
export class OpenEpisodes {
  readonly #mix: Mix;
  readonly #open = new Set<Episode>();
  /** By a member's `start`, how many of its episodes are open. */
  readonly #openIn = new Map<number, number>();
  readonly #groups = new Groups();
  #reserved = 0;
  #isClosed = false;

  constructor(mix: Mix) {
    this.#mix = mix;
  }

  /** `isInStep` is for one of a batch whose episodes must all be open at once. */
  async open(opening: Opening, isInStep = false): Promise<Episode> {
    const { episodeOptions: options, replyTimeoutMs: stepTimeoutMs } = opening;
    const { intake, allowance } = this.#mix.members[0].environment;
    if (intake.isHeld) return intake.untilReleased(stepTimeoutMs).then(() => this.open(opening, isInStep));
    this.#requireRoom();
    if (allowance && !allowance.take(options.labels.train_step)) return allowance.refuse();
    const index = opening.index ?? this.#mix.nextIndex();
    const member = this.#mix.memberAt(index);
    const { environment } = member;
    const task = environment.tasks.at(index - member.start);
    if (environment.attempts)
      return this.#openAttempt(
        environment,
        task,
        { ...options, scoreAttempts: Math.max(options.scoreAttempts, EVALUATION_TRIES) },
        stepTimeoutMs,
      );
    const leave = this.#mix.isMixed ? this.#enter(member, isInStep) : undefined;
    const { train_step, validation } = options.labels;
    // The index is the mix's and not the environment's own, so a group never spans two environments.
    const group = this.#groups.join(index, train_step);
    const grouped = { scoreAttempts: options.scoreAttempts, labels: { train_step, validation, group: group.id } };
    const onEnd = () => {
      group.open -= 1;
      leave?.();
    };
    return started(this.#add(environment, task, grouped, onEnd), stepTimeoutMs);
  }

  /**
   * Refuses episodes that cannot all be open at once, since a trainer that plays them in step would wait for ever.
   * Otherwise no other batch gets their room until the caller releases it, one episode at a time as it opens them.
   */
  reserve(count: number): { release(count: number): void } {
    const taken = this.#open.size + this.#reserved;
    const { members, isMixed } = this.#mix;
    const capacity = (isMixed ? undefined : members[0].environment.driver.capacity) ?? MAX_OPEN_EPISODES;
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

  /** Only a batch's resets say which environments it draws on, so in a mix `max_workers` is checked at each of them. */
  #enter({ start, ref, environment }: Member, isInStep: boolean): () => void {
    const count = (change: number) => void this.#openIn.set(start, (this.#openIn.get(start) ?? 0) + change);
    const { capacity = MAX_OPEN_EPISODES } = environment.driver;
    if (isInStep && (this.#openIn.get(start) ?? 0) >= capacity) {
      throw new RequestError(
        'CAPACITY_REACHED',
        `The batch needs more than ${capacity} episodes of ${ref} at once. Each that calls a tool holds a worker until it ends, and its max_workers is ${capacity}. Play fewer at once, or push it with a higher max_workers.`,
      );
    }
    count(1);
    return () => count(-1);
  }

  /** An interrupted attempt goes on from where it stood. Starting it afresh would pay for giving up a bad one. */
  async #openAttempt(
    environment: Environment,
    task: ServedTask,
    options: EpisodeOptions,
    stepTimeoutMs: number,
  ): Promise<Episode> {
    const { attempts, record } = environment;
    const earlier = attempts?.takeInterrupted(task.index);
    if (!earlier) return started(this.#add(environment, task, options), stepTimeoutMs);
    const recordIfPlayed = (ended: EpisodeRecord) => {
      if (ended.finished || ended.steps.length > earlier.steps.length) record(ended);
      else if (ended.status === 'abandoned') attempts?.leaveInterrupted(earlier);
      // A replay that faults takes back none of the steps that it did not reach.
      else record({ ...ended, steps: earlier.steps });
    };
    const noteStep = (open: EpisodeRecord) => {
      if (open.steps.length > earlier.steps.length) environment.noteStep?.(open);
    };
    const episode = this.#add({ ...environment, record: recordIfPlayed, noteStep }, task, {
      ...options,
      attempt: earlier.attempt,
    });
    // A fault is on record by now, and the client is owed an episode that it can play.
    await started(episode, stepTimeoutMs)
      .then(() => episode.replay(earlier.steps, stepTimeoutMs))
      .catch(() => {});
    if (episode.isOpen) return episode;
    this.#requireRoom();
    return this.#openAttempt(environment, task, options, stepTimeoutMs);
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
