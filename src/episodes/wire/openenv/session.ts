import { randomUUID } from 'node:crypto';
import type { ToolDescription } from '../../../contract/episode.ts';
import type { JsonObject } from '../../../contract/json.ts';
import type { Environment } from '../../environment.ts';
import type { Episode } from '../../episode.ts';
import type { OpenEpisodes } from '../../open-episodes.ts';
import { RequestError } from '../../request-error.ts';
import type { Action } from './action.ts';
import { DEFAULT_REPLY_TIMEOUT_MS, readReset } from './reset.ts';
import { requireOwnSplit } from './split-guard.ts';
import { callResult, resetResult, type StepResult, textResult, turnResult } from './step-result.ts';

/** One client's succession of episodes, whichever transport its requests come by. */
export class Session {
  readonly id = randomUUID();
  lastUsedAt = Date.now();
  isAttached = false;
  /** Whether it was made by `openenv/session/create`, as OpenEnv's MCP client does. */
  isMcpClient = false;
  readonly #environment: Environment;
  readonly #episodes: OpenEpisodes;
  #episode: Episode | undefined;
  #episodeLabel: string | undefined;
  #replyTimeoutMs = DEFAULT_REPLY_TIMEOUT_MS;
  /** The latest request, until it is answered. */
  #latest: Promise<unknown> | undefined;

  constructor(environment: Environment, episodes: OpenEpisodes) {
    this.#environment = environment;
    this.#episodes = episodes;
  }

  get hasOpenEpisode(): boolean {
    return this.#episode?.isOpen ?? false;
  }

  /** Those of the open episode, or else those that every task has. */
  get tools(): ToolDescription[] {
    return this.#episode?.isOpen ? this.#episode.tools : this.#environment.driver.tools;
  }

  reset(data: unknown): Promise<StepResult> {
    return this.#inOrder(async () => {
      // The old episode goes even if this reset is refused, so that no step meant for the new task can land on it.
      this.#abandon();
      requireOwnSplit(this.#environment.serving.split, data);
      const { index, episodeLabel, replyTimeoutMs, episodeOptions } = readReset(data, this.#environment.tasks);
      this.#episode = await this.#episodes.open(index, episodeOptions, replyTimeoutMs);
      this.#episodeLabel = episodeLabel;
      this.#replyTimeoutMs = replyTimeoutMs;
      return resetResult(this.#episode, this.isMcpClient);
    });
  }

  step(action: Action): Promise<StepResult> {
    const receivedAt = Date.now();
    return this.#inOrder(async () => {
      if (action.type === 'list_tools') return { observation: { tools: this.tools }, reward: null, done: false };
      const episode = this.#episode;
      if (!episode) throw new RequestError('NO_EPISODE', 'There is no episode yet. Call reset first.');
      const deadline = receivedAt + this.#replyTimeoutMs;
      switch (action.type) {
        case 'finish':
          return { observation: {}, reward: await episode.finish(deadline), done: true };
        case 'turn':
          return turnResult(await episode.takeTurn(action.turn, deadline), episode);
        case 'text':
          return textResult(await episode.takeTurn({ text: action.text, tool_calls: [] }, deadline));
        case 'call_tool': {
          const call = { name: action.tool_name, arguments: action.arguments };
          return callResult(await episode.takeTurn({ text: '', tool_calls: [call] }, deadline));
        }
      }
    });
  }

  state(): Promise<JsonObject> {
    return this.#inOrder(async () => ({
      episode_id: this.#episode ? (this.#episodeLabel ?? this.#episode.id) : null,
      step_count: this.#episode?.stepCount ?? 0,
      split: this.#environment.serving.split,
      num_tasks: this.#environment.tasks.size,
      dialogue: this.#environment.driver.isDialogue,
      task_id: this.#episode?.task.visible.task_id ?? null,
      done: this.#episode ? !this.#episode.isOpen : false,
    }));
  }

  /** A step that is under way finishes first, so hanging up cannot take back a reply. */
  close(): Promise<void> {
    return this.#inOrder(async () => this.#abandon());
  }

  #abandon(): void {
    this.#episode?.abandon();
    this.#episode = undefined;
  }

  #inOrder<Result>(work: () => Promise<Result>): Promise<Result> {
    this.lastUsedAt = Date.now();
    const result = this.#latest ? this.#latest.then(work) : work();
    const pass = () => {
      if (this.#latest === answered) this.#latest = undefined;
    };
    const answered = result.then(pass, pass);
    this.#latest = answered;
    return result;
  }
}
