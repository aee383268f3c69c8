import { randomUUID } from 'node:crypto';
import type { ToolDescription } from '../../../contract/episode.ts';
import type { JsonObject } from '../../../contract/json.ts';
import type { Episode } from '../../episode.ts';
import type { Mix } from '../../mix.ts';
import type { OpenEpisodes } from '../../open-episodes.ts';
import { RequestError } from '../../request-error.ts';
import type { Action } from './action.ts';
import { DEFAULT_REPLY_TIMEOUT_MS, readReset } from './reset.ts';
import { requireOwnSplit } from './split-guard.ts';
import { callResult, namingEnvironment, resetResult, type StepResult, textResult, turnResult } from './step-result.ts';

/** One client's succession of episodes, whichever transport its requests come by. */
export class Session {
  readonly id = randomUUID();
  lastUsedAt = Date.now();
  isAttached = false;
  /** Whether it was made by `openenv/session/create`, as OpenEnv's MCP client does. */
  isMcpClient = false;
  readonly #mix: Mix;
  readonly #episodes: OpenEpisodes;
  #episode: Episode | undefined;
  #episodeLabel: string | undefined;
  #replyTimeoutMs = DEFAULT_REPLY_TIMEOUT_MS;
  /** The latest request, until it is answered. */
  #latest: Promise<unknown> | undefined;

  constructor(mix: Mix, episodes: OpenEpisodes) {
    this.#mix = mix;
    this.#episodes = episodes;
  }

  get hasOpenEpisode(): boolean {
    return this.#episode?.isOpen ?? false;
  }

  /** Those of the open episode, or else those that every task has. */
  get tools(): ToolDescription[] {
    return this.#episode?.isOpen ? this.#episode.tools : this.#mix.tools;
  }

  reset(data: unknown, isInStep = false): Promise<StepResult> {
    return this.#inOrder(async () => {
      // The old episode goes even if this reset is refused, so that no step meant for the new task can land on it.
      this.#abandon();
      requireOwnSplit(this.#mix.split, data);
      const request = readReset(data, this.#mix);
      this.#episode = await this.#episodes.open(request, isInStep);
      this.#episodeLabel = request.episodeLabel;
      this.#replyTimeoutMs = request.replyTimeoutMs;
      return this.#named(resetResult(this.#episode, this.isMcpClient));
    });
  }

  step(action: Action): Promise<StepResult> {
    const receivedAt = Date.now();
    return this.#inOrder(async () => {
      if (action.type === 'list_tools') {
        const listed = { observation: { tools: this.tools }, reward: null, done: false };
        return this.hasOpenEpisode ? this.#named(listed) : listed;
      }
      const episode = this.#episode;
      if (!episode) throw new RequestError('NO_EPISODE', 'There is no episode yet. Call reset first.');
      const deadline = receivedAt + this.#replyTimeoutMs;
      switch (action.type) {
        case 'finish':
          return this.#named({
            observation: {},
            reward: await episode.finish(deadline, action.generation),
            done: true,
          });
        case 'turn':
          return this.#named(turnResult(await episode.takeTurn(action.turn, deadline), episode));
        case 'text':
          return this.#named(textResult(await episode.takeTurn({ text: action.text, tool_calls: [] }, deadline)));
        case 'call_tool': {
          const call = { name: action.tool_name, arguments: action.arguments };
          return this.#named(callResult(await episode.takeTurn({ text: '', tool_calls: [call] }, deadline)));
        }
      }
    });
  }

  state(): Promise<JsonObject> {
    return this.#inOrder(async () => ({
      episode_id: this.#episode ? (this.#episodeLabel ?? this.#episode.id) : null,
      step_count: this.#episode?.stepCount ?? 0,
      split: this.#mix.split,
      num_tasks: this.#mix.size,
      dialogue: this.#mix.isDialogue,
      dynamic: this.#mix.isDynamic,
      environments: this.#mix.describe(),
      task_id: this.#episode?.task.visible.task_id ?? null,
      done: this.#episode ? !this.#episode.isOpen : false,
    }));
  }

  /** A step that is under way finishes first, so hanging up cannot take back a reply. */
  close(): Promise<void> {
    return this.#inOrder(async () => this.#abandon());
  }

  #named(result: StepResult): StepResult {
    return this.#mix.isMixed && this.#episode ? namingEnvironment(result, this.#episode) : result;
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
