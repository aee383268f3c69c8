import { randomUUID } from 'node:crypto';
import type { EpisodeLabels, EpisodeRecord, Step, ToolDescription, Turn } from '../contract/episode.ts';
import type { Generation } from '../contract/generation.ts';
import { MAX_CALLS_IN_TURN } from '../contract/limits.ts';
import type { ChatMessage } from '../contract/task.ts';
import { readArguments } from '../contract/tool-arguments.ts';
import type { DriverEpisode, OnReads } from '../environments/driver.ts';
import { asFault, type EpisodeFault } from '../environments/fault.ts';
import { groupOf } from '../tasks/groups/group-of.ts';
import type { ServedTask } from '../tasks/task-set.ts';
import { groupByTurn, messagesAfterTurn, turnOf } from './conversation.ts';
import { withinDeadline } from './deadline.ts';
import { ABANDONED, type Ending, faulted, scored } from './ending.ts';
import type { Environment } from './environment.ts';
import { RequestError } from './request-error.ts';
import { scoreWithRetries } from './scoring.ts';
import { Shown } from './shown.ts';
import { resultWriter, stepsOf, stepsTaken } from './steps.ts';

/** What the trainer asked for at the reset. */
export interface EpisodeOptions {
  scoreAttempts: number;
  labels: EpisodeLabels;
  /** An earlier run's attempt that this episode goes on with. */
  attempt?: number;
  onReads?: OnReads;
}

export interface TakenTurn {
  steps: Step[];
  /** What the policy should read next: the tools' results, and then whatever the environment says. */
  messages: ChatMessage[];
  /** A number exactly when this turn ended the episode. */
  reward: number | null;
}

/** One attempt at one task, whichever driver plays it. It takes one turn at a time, and ends once: scored, faulted or abandoned. */
export class Episode {
  readonly id = randomUUID();
  readonly task: ServedTask;
  readonly #environment: Environment;
  #steps: Step[] = [];
  #stepsAtEnd: number | undefined;
  readonly #startedAt = new Date().toISOString();
  readonly #options: EpisodeOptions;
  readonly #onEnd: () => void;
  #played: DriverEpisode | undefined;
  #opening: ChatMessage[] | undefined;
  /** Only training's episodes can become datasets, so only they keep this. */
  #shown: Shown | undefined;
  #finalReply = '';
  #state: unknown;
  #finish: Generation | undefined;
  #attempt: number | undefined;
  #isFinished = false;
  #hasEnded = false;
  #fault: EpisodeFault | undefined;

  constructor(environment: Environment, task: ServedTask, options: EpisodeOptions, onEnd: () => void) {
    this.task = task;
    this.#environment = environment;
    this.#options = options;
    this.#attempt = options.attempt;
    this.#onEnd = onEnd;
    if (environment.serving.split === 'train') this.#shown = new Shown(environment.serving.tools !== undefined);
    environment.activity.opened(options.labels.train_step);
  }

  /** Those of an episode that is open. */
  get steps(): readonly Step[] {
    return this.#steps;
  }

  get stepCount(): number {
    return this.#stepsAtEnd ?? this.#steps.length;
  }

  get environment(): Environment {
    return this.#environment;
  }

  get isOpen(): boolean {
    return !this.#hasEnded;
  }

  /** What the policy is first shown, where that is not the task's prompt. */
  get opening(): ChatMessage[] | undefined {
    return this.#opening;
  }

  get tools(): ToolDescription[] {
    return (this.#played ?? this.#environment.driver).tools;
  }

  /** Comes before any turn. It takes none of an evaluation's attempts, unless it faults. */
  start(deadline: number): Promise<void> {
    return this.#faultOnFailure(deadline, async () => {
      this.#played = await this.#environment.driver.open(this.task, deadline);
      this.#opening = this.#played.messages && [...this.#played.messages];
      if (this.#hasEnded) this.#closePlayed();
      this.#requireOpen();
    });
  }

  takeTurn({ reasoning_content, ...given }: Turn, deadline: number): Promise<TakenTurn> {
    return this.#faultOnFailure(deadline, async () => {
      const played = this.#beginPlay();
      this.#shown?.noteTools(played.tools);
      const position = this.#steps.length;
      this.#shown?.noteReasoning(position, reasoning_content);
      const room = Math.min((this.#environment.serving.max_steps ?? Infinity) - position, MAX_CALLS_IN_TURN);
      const calls = given.tool_calls.map((call) => ({ ...call, arguments: readArguments(call.arguments) }));
      const planned = stepsOf({ ...given, tool_calls: calls }, room);
      for (const step of planned) this.#steps.push(step);
      if (this.#attempt) this.#environment.noteStep?.(this.#recordOf(ABANDONED));
      if (calls.length === 0) this.#finalReply = given.text;

      const { displays, write } = resultWriter(planned);
      const result = await played.takeTurn({ ...given, tool_calls: calls.slice(0, room) }, deadline, write);
      this.#requireOpen();
      const steps = stepsTaken(planned, displays.length, result);
      this.#steps.length = position + steps.length;
      this.#shown?.noteResults(steps, position, displays);
      this.#finalReply = result.reply ?? this.#finalReply;
      const reward = result.done || steps.length === room ? await this.#score(played, deadline) : null;
      return { steps, messages: messagesAfterTurn(steps, position, displays), reward };
    });
  }

  /** Scores the episode as it stands, for a policy that has run out of tokens in a dialogue. */
  finish(deadline: number, generation?: Generation): Promise<number> {
    if (this.isOpen) this.#finish = generation;
    return this.#faultOnFailure(deadline, () => this.#score(this.#beginPlay(), deadline));
  }

  /** Takes the turns that these steps were made of, for as long as the episode lasts. */
  async replay(steps: Step[], turnTimeoutMs: number): Promise<void> {
    for (const ofTurn of groupByTurn(steps)) {
      if (!this.isOpen) return;
      await this.takeTurn(turnOf(ofTurn), Date.now() + turnTimeoutMs);
    }
  }

  abandon(): void {
    this.#end(ABANDONED);
  }

  #beginPlay(): DriverEpisode {
    if (!this.#played) throw new Error('The episode was not started.');
    this.#takeAttempt();
    return this.#played;
  }

  #takeAttempt(): void {
    this.#attempt ??= this.#environment.attempts?.take(this.task.index);
  }

  async #score(played: DriverEpisode, deadline: number): Promise<number> {
    this.#state = await played.finish(deadline);
    // If scoring faults now, a resume scores the stored rollout. Where a driver cannot do that, a resume replays it.
    this.#isFinished = this.#environment.traits.scoresStoredRollouts;
    const rollout = { text: this.#finalReply, steps: this.#steps, state: this.#state ?? {} };
    const { scoreAttempts, onReads } = this.#options;
    const score = await scoreWithRetries(() => played.score(rollout, deadline, onReads), scoreAttempts, deadline);
    // The server may have shut down meanwhile, and a reward that was not recorded is not handed out.
    this.#requireOpen();
    this.#isFinished = true;
    this.#end(scored(score));
    return score.reward;
  }

  async #faultOnFailure<Result>(deadline: number, work: () => Promise<Result>): Promise<Result> {
    this.#requireOpen();
    const requestedAt = Date.now();
    this.#environment.activity.requestBegan();
    try {
      return await withinDeadline(work(), deadline);
    } catch (error) {
      this.#requireOpen();
      this.#takeAttempt();
      this.#fault = asFault(error);
      this.#end(faulted(this.#fault), requestedAt);
      throw this.#fault;
    } finally {
      this.#environment.activity.requestEnded();
    }
  }

  #requireOpen(): void {
    // Trainers swallow a tool's error and go on to ask for the reward, so the fault is repeated until a reset.
    if (this.#fault) throw this.#fault;
    if (this.#hasEnded) throw new RequestError('EPISODE_ENDED', 'This episode has ended. Reset to start another.');
  }

  #end(ending: Ending, requestedAt?: number): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#environment.record(this.#recordOf(ending), requestedAt);
    this.#environment.activity.closed(ending === ABANDONED);
    this.#onEnd();
    this.#closePlayed();
    // By now this object is old to the collector, and would keep a young reply alive long after its own end.
    [this.#stepsAtEnd, this.#steps, this.#finalReply] = [this.#steps.length, [], ''];
    this.#shown = undefined;
  }

  /** The episode is on record by now, so a failure to clean up changes nothing, and must not end the server. */
  #closePlayed(): void {
    this.#played?.close().catch(() => {});
  }

  #recordOf(ending: Ending): EpisodeRecord {
    const { labels } = this.#options;
    return {
      episode_id: this.id,
      environment: this.#environment.ref,
      task_index: this.task.index,
      task_id: this.task.visible.task_id,
      task_group: groupOf(this.task, this.#environment.serving.group_by),
      prompt: this.task.prompt,
      opening: this.#opening,
      tools: this.#shown?.tools,
      tools_changed: this.#shown?.toolsChanged,
      displays: this.#shown?.displays,
      reasoning: this.#shown?.reasoning,
      attempt: this.#attempt,
      finished: this.#isFinished,
      text: this.#finalReply,
      steps: this.#steps,
      finish: this.#finish,
      state: this.#state,
      workspace: this.#played?.workspace,
      ...ending,
      train_step: labels.train_step,
      validation: labels.validation,
      group: labels.group,
      started_at: this.#startedAt,
      ended_at: new Date().toISOString(),
    };
  }
}
