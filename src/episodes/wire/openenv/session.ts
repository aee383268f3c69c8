import { randomUUID } from 'node:crypto';
import { messagesOfSteps } from '../../../contract/conversation.ts';
import type { JsonObject } from '../../../contract/json.ts';
import { RequestError } from '../../../environments/fault.ts';
import type { Environment } from '../../environment.ts';
import type { Episode } from '../../episode.ts';
import type { OpenEpisodes } from '../../open-episodes.ts';
import type { Action } from './action.ts';
import { DEFAULT_REPLY_TIMEOUT_MS, readReset } from './reset.ts';
import { requireOwnSplit } from './split-guard.ts';
import { reused, type StepResult } from './step-result.ts';

const NO_RESPONSE = reused({ text: '', messages: [] });

/** One client's succession of episodes, whichever transport its requests come by. */
export class Session {
  readonly id = randomUUID();
  lastUsedAt = Date.now();
  isAttached = false;
  readonly #environment: Environment;
  readonly #episodes: OpenEpisodes;
  #episode: Episode | undefined;
  #episodeLabel: string | undefined;
  #replyTimeoutMs = DEFAULT_REPLY_TIMEOUT_MS;
  /** The latest request, until it is answered. */
  #turn: Promise<unknown> | undefined;

  constructor(environment: Environment, episodes: OpenEpisodes) {
    this.#environment = environment;
    this.#episodes = episodes;
  }

  get hasOpenEpisode(): boolean {
    return this.#episode?.isOpen ?? false;
  }

  reset(data: unknown): Promise<StepResult> {
    return this.#inTurn(async () => {
      // The old episode goes even if this reset is refused, so that no step meant for the new task can land on it.
      this.#abandon();
      requireOwnSplit(this.#environment.serving.split, data);
      const { index, episodeLabel, replyTimeoutMs, terms } = readReset(data, this.#environment.tasks);
      this.#episode = await this.#episodes.open(index, terms, replyTimeoutMs);
      this.#episodeLabel = episodeLabel;
      this.#replyTimeoutMs = replyTimeoutMs;
      const { task, steps } = this.#episode;
      const observation =
        steps.length === 0
          ? reused(task.visible)
          : { ...task.visible, messages: [...task.visible.messages, ...messagesOfSteps(steps)] };
      return { observation, reward: null, done: false, isMetadata: true };
    });
  }

  step(action: Action): Promise<StepResult> {
    const receivedAt = Date.now();
    return this.#inTurn(async () => {
      if (action.type === 'list_tools') {
        return { observation: { tools: this.#environment.tools }, reward: null, done: false };
      }
      if (!this.#episode) throw new RequestError('NO_EPISODE', 'There is no episode yet. Call reset first.');
      const deadline = receivedAt + this.#replyTimeoutMs;
      if (action.type === 'finish')
        return { observation: {}, reward: await this.#episode.finish(deadline), done: true };
      if (action.type === 'text') {
        const { step, reward } = await this.#episode.say(action.text, deadline);
        const { response: text } = step;
        const observation = text === undefined ? NO_RESPONSE : { text, messages: [{ role: 'user', content: text }] };
        return { observation, reward, done: reward !== null, isMetadata: true };
      }
      const { step, display, reward } = await this.#episode.callTool(action.tool_name, action.arguments, deadline);
      const result = step.error ? null : toolResult(step.result, display ?? '');
      const observation = { tool_name: step.tool_name, result, error: step.error ?? null };
      return { observation, reward, done: reward !== null };
    });
  }

  state(): Promise<JsonObject> {
    return this.#inTurn(async () => ({
      episode_id: this.#episode ? (this.#episodeLabel ?? this.#episode.id) : null,
      step_count: this.#episode?.steps.length ?? 0,
      split: this.#environment.serving.split,
      num_tasks: this.#environment.tasks.size,
      dialogue: this.#environment.isDialogue,
      task_id: this.#episode?.task.visible.task_id ?? null,
      done: this.#episode ? !this.#episode.isOpen : false,
    }));
  }

  /** A step that is under way finishes first, so hanging up cannot take back a reply. */
  close(): Promise<void> {
    return this.#inTurn(async () => this.#abandon());
  }

  #abandon(): void {
    this.#episode?.abandon();
    this.#episode = undefined;
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    this.lastUsedAt = Date.now();
    const result = this.#turn ? this.#turn.then(work) : work();
    const pass = () => {
      if (this.#turn === turn) this.#turn = undefined;
    };
    const turn = result.then(pass, pass);
    this.#turn = turn;
    return result;
  }
}

function toolResult(data: unknown, text: string): JsonObject {
  return { content: [{ type: 'text', text }], structured_content: { result: data }, data, is_error: false };
}
