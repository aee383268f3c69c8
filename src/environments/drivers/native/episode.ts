import type { Rollout, ToolCall, ToolDescription, ToolError, Turn } from '../../../contract/episode.ts';
import type { ServedTask } from '../../../tasks/task-set.ts';
import type { Answer, DriverEpisode, OnReads, ToolResult, TurnResult } from '../../driver.ts';
import type { Score } from '../../score.ts';
import type { Verifier } from '../../verifiers/kind.ts';
import { EpisodeWorker } from '../../workers/episode-worker.ts';
import type { WorkerPool } from '../../workers/pool.ts';
import type { PluginDescription, WorkerReply } from '../../workers/protocol.ts';
import { checkArguments } from './arguments.ts';

type CallResult = { result: ToolResult } & Pick<WorkerReply, 'done' | 'reply'>;

/** Runs a turn's tool calls in order. A turn without any is the final reply, unless the tools class responds to it. */
export class NativeEpisode implements DriverEpisode {
  readonly tools: ToolDescription[];
  readonly #task: ServedTask;
  readonly #instance: EpisodeWorker | undefined;
  readonly #isDialogue: boolean;
  readonly #verify: Verifier;

  constructor(task: ServedTask, toolsClass: (PluginDescription & { pool: WorkerPool }) | undefined, verify: Verifier) {
    this.tools = toolsClass?.tools ?? [];
    this.#task = task;
    this.#instance = toolsClass && new EpisodeWorker(toolsClass.pool, task);
    this.#isDialogue = toolsClass?.dialogue ?? false;
    this.#verify = verify;
  }

  async takeTurn({ text, tool_calls: calls }: Turn, deadline: number, answer: Answer): Promise<TurnResult> {
    if (calls.length === 0) return this.#respond(text, deadline);
    for (const call of calls) {
      const { result, done, reply } = await this.#call(call, deadline);
      answer(result);
      if (done) return { done, reply: reply ?? undefined };
    }
    return { done: false };
  }

  async finish(deadline: number): Promise<unknown> {
    return this.#instance && (await this.#instance.request({ op: 'state' }, deadline)).result;
  }

  score(rollout: Rollout, deadline: number, onReads?: OnReads): Score | Promise<Score> {
    return this.#verify(this.#task, rollout, deadline, onReads);
  }

  async close(): Promise<void> {
    await this.#instance?.close();
  }

  async #respond(text: string, deadline: number): Promise<TurnResult> {
    if (!this.#isDialogue || !this.#instance) return { done: true };
    const { result, display, done = false, reply } = await this.#instance.request({ op: 'respond', text }, deadline);
    const messages = result === null ? [] : [{ role: 'user', content: display }];
    return { messages, done, reply: reply ?? undefined };
  }

  async #call({ name, arguments: given }: ToolCall, deadline: number): Promise<CallResult> {
    const tool = this.tools.find((candidate) => candidate.name === name);
    if (!tool || !this.#instance) {
      const known = this.tools.map((other) => other.name).join(', ') || 'none';
      return mistake('tool_not_found', `There is no tool "${name}". The tools are: ${known}.`);
    }
    const checked = await checkArguments(tool.input_schema, given);
    if ('problem' in checked) return mistake('invalid_args', checked.problem);
    const answer = await this.#instance.request({ op: 'call', name, arguments: checked.accepted }, deadline);
    if (answer.invalid !== undefined) return mistake('invalid_args', answer.invalid);
    if (answer.error !== undefined) return mistake('execution_error', answer.error);
    const { result = null, display = '', done, reply } = answer;
    return { result: { value: result, display }, done, reply };
  }
}

function mistake(error_type: ToolError['error_type'], message: string): CallResult {
  return { result: { error: { error_type, message } } };
}
