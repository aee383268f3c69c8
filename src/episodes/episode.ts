import { randomUUID } from 'node:crypto';
import type { EpisodeLabels, EpisodeRecord, Step, ToolError } from '../contract/episode.ts';
import { checkArguments, readArguments } from '../environments/drivers/native/arguments.ts';
import { ToolInstance } from '../environments/drivers/native/tool-instance.ts';
import { asFault, type EpisodeFault, RequestError } from '../environments/fault.ts';
import type { WorkerReply } from '../environments/workers/protocol.ts';
import type { ServedTask } from '../tasks/task-set.ts';
import { timestamp } from './clock.ts';
import { ABANDONED, type Ending, faulted, scored } from './ending.ts';
import type { Environment } from './environment.ts';
import { verifyWithRetries } from './retry.ts';

type ToolStep = Extract<Step, { type: 'call_tool' }>;
type TextStep = Extract<Step, { type: 'text' }>;

/** What the trainer asked for at the reset. */
export interface EpisodeTerms {
  scoreAttempts: number;
  labels: EpisodeLabels;
  /** An earlier run's attempt that this episode goes on with. */
  attempt?: number;
}

export interface Outcome<Taken extends Step> {
  step: Taken;
  /** The tool's result as the model should read it. */
  display?: string;
  /** A number exactly when this step ended the episode. */
  reward: number | null;
}

/** One attempt at one task. It takes one step at a time, and ends once: scored, faulted or abandoned. */
export class Episode {
  readonly id = randomUUID();
  readonly task: ServedTask;
  readonly #environment: Environment;
  readonly #tools: ToolInstance | undefined;
  readonly #steps: Step[] = [];
  readonly #startedAt = timestamp();
  readonly #terms: EpisodeTerms;
  readonly #onEnd: () => void;
  #finalReply = '';
  #state: unknown;
  #attempt: number | undefined;
  #isFinished = false;
  #hasEnded = false;
  #fault: EpisodeFault | undefined;

  constructor(environment: Environment, task: ServedTask, terms: EpisodeTerms, onEnd: () => void) {
    this.task = task;
    this.#environment = environment;
    this.#tools = environment.toolPool && new ToolInstance(environment.toolPool, task);
    this.#terms = terms;
    this.#attempt = terms.attempt;
    this.#onEnd = onEnd;
  }

  get steps(): readonly Step[] {
    return this.#steps;
  }

  get isOpen(): boolean {
    return !this.#hasEnded;
  }

  callTool(name: string, args: unknown, deadline: number): Promise<Outcome<ToolStep>> {
    const step: ToolStep = { type: 'call_tool', tool_name: name, arguments: readArguments(args) };
    return this.#take(step, deadline, async () => {
      const mistake = (error_type: ToolError['error_type'], message: string): WorkerReply => {
        step.error = { error_type, message };
        return {};
      };
      const { tools } = this.#environment;
      const tool = tools.find((candidate) => candidate.name === name);
      if (!tool || !this.#tools) {
        const known = tools.map((other) => other.name).join(', ') || 'none';
        return mistake('tool_not_found', `There is no tool "${name}". The tools are: ${known}.`);
      }
      const checked = await checkArguments(tool.input_schema, args);
      if ('problem' in checked) return mistake('invalid_args', checked.problem);
      // The episode may have been abandoned meanwhile, and must not take a worker then.
      this.#requireOpen();
      const reply = await this.#tools.call(name, checked.accepted, deadline);
      if (reply.invalid !== undefined) return mistake('invalid_args', reply.invalid);
      if (reply.error !== undefined) return mistake('execution_error', reply.error);
      step.result = reply.result ?? null;
      return reply;
    });
  }

  say(text: string, deadline: number): Promise<Outcome<TextStep>> {
    const step: TextStep = { type: 'text', text };
    return this.#take(step, deadline, async () => {
      this.#finalReply = text;
      if (!this.#environment.isDialogue || !this.#tools) return { done: true };
      const reply = await this.#tools.respond(text, deadline);
      if (reply.result !== null) step.response = reply.display;
      return reply;
    });
  }

  /** Scores the episode as it stands, for a policy that has run out of tokens in a dialogue. */
  finish(deadline: number): Promise<number> {
    return this.#faultOnFailure(() => this.#score(deadline));
  }

  /** Takes these steps, for as long as the episode lasts. */
  async replay(steps: Step[], stepTimeoutMs: number): Promise<void> {
    for (const step of steps) {
      if (!this.isOpen) return;
      const deadline = Date.now() + stepTimeoutMs;
      await (step.type === 'text'
        ? this.say(step.text, deadline)
        : this.callTool(step.tool_name, step.arguments, deadline));
    }
  }

  abandon(): void {
    this.#end(ABANDONED);
  }

  #take<Taken extends Step>(step: Taken, deadline: number, act: () => Promise<WorkerReply>): Promise<Outcome<Taken>> {
    return this.#faultOnFailure(async () => {
      this.#steps.push(step);
      if (this.#attempt) this.#environment.noteStep?.(this.#recordOf(ABANDONED));
      const { done, reply, display } = await act();
      this.#finalReply = reply ?? this.#finalReply;
      const isOutOfSteps = this.#steps.length === this.#environment.serving.max_steps;
      return { step, display, reward: done || isOutOfSteps ? await this.#score(deadline) : null };
    });
  }

  async #score(deadline: number): Promise<number> {
    this.#state = this.#tools && (await this.#tools.state(deadline));
    this.#isFinished = true;
    const rollout = { text: this.#finalReply, steps: this.#steps, state: this.#state ?? {} };
    const verify = () => this.#environment.verify(this.task, rollout, deadline);
    const verdict = await verifyWithRetries(verify, this.#terms.scoreAttempts, deadline);
    // The server may have shut down meanwhile, and a reward that was not recorded is not handed out.
    this.#requireOpen();
    this.#end(scored(verdict));
    return verdict.reward;
  }

  async #faultOnFailure<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#requireOpen();
    this.#attempt ??= this.#environment.attempts?.take(this.task.index);
    try {
      return await work();
    } catch (error) {
      this.#requireOpen();
      const fault = asFault(error);
      this.#fault = fault;
      this.#end(faulted(fault));
      throw fault;
    }
  }

  #requireOpen(): void {
    // Trainers swallow a tool's error and go on to ask for the reward, so the fault is repeated until a reset.
    if (this.#fault) throw this.#fault;
    if (this.#hasEnded) throw new RequestError('EPISODE_ENDED', 'This episode has ended. Reset to start another.');
  }

  #end(ending: Ending): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#environment.record(this.#recordOf(ending));
    this.#onEnd();
    void this.#tools?.close();
  }

  #recordOf(ending: Ending): EpisodeRecord {
    const { labels } = this.#terms;
    return {
      episode_id: this.id,
      task_index: this.task.index,
      task_id: this.task.visible.task_id,
      prompt: this.task.prompt,
      attempt: this.#attempt,
      finished: this.#isFinished,
      text: this.#finalReply,
      steps: this.#steps,
      state: this.#state,
      ...ending,
      train_step: labels.train_step,
      validation: labels.validation,
      group: labels.group,
      started_at: this.#startedAt,
      ended_at: timestamp(),
    };
  }
}
