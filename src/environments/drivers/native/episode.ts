import type { Rollout, ToolDescription, Turn } from '../../../contract/episode.ts';
import type { JsonObject } from '../../../contract/json.ts';
import type { WorkspaceRecord } from '../../../contract/workspace.ts';
import type { ServedTask } from '../../../tasks/task-set.ts';
import type { Answer, DriverEpisode, OnReads, TurnResult } from '../../driver.ts';
import type { Score } from '../../score.ts';
import { type CallResult, mistake, runCalls } from '../../tool-schemas/calls.ts';
import type { Verifier } from '../../verifiers/kind.ts';
import { EpisodeWorker } from '../../workers/episode-worker.ts';
import type { WorkerPool } from '../../workers/pool.ts';
import type { PluginDescription } from '../../workers/protocol.ts';
import type { EpisodeWorkspace, Grade } from '../../workspaces/episode-workspace.ts';
import { WORKSPACE_TOOLS } from '../../workspaces/tools.ts';

export interface Parts {
  tools: ToolDescription[];
  toolsClass?: PluginDescription & { pool: WorkerPool };
  verify: Verifier;
  workspace?: EpisodeWorkspace;
  /** A folder that only the grader's container has, as /tests. */
  testFiles?: string;
}

/** Runs a turn's tool calls in order. A turn without any is the final reply, unless the tools class responds to it. */
export class NativeEpisode implements DriverEpisode {
  readonly tools: ToolDescription[];
  readonly #task: ServedTask;
  readonly #instance: EpisodeWorker | undefined;
  readonly #isDialogue: boolean;
  readonly #verify: Verifier;
  readonly #workspace: EpisodeWorkspace | undefined;
  readonly #grade: Grade | undefined;

  constructor(task: ServedTask, { tools, toolsClass, verify, workspace, testFiles }: Parts) {
    this.tools = tools;
    this.#task = task;
    this.#instance = toolsClass && new EpisodeWorker(toolsClass.pool, task, workspace && (() => workspace.current()));
    this.#isDialogue = toolsClass?.dialogue ?? false;
    this.#verify = verify;
    this.#workspace = workspace;
    this.#grade =
      workspace &&
      ((use, options) =>
        workspace.grade(async (grader, changes) => {
          if (testFiles) await grader.copyIn(testFiles, '/tests');
          return use(grader, changes);
        }, options));
  }

  get workspace(): WorkspaceRecord | undefined {
    return this.#workspace?.record;
  }

  takeTurn({ text, tool_calls: calls }: Turn, deadline: number, answer: Answer): Promise<TurnResult> {
    if (calls.length === 0) return this.#respond(text, deadline);
    return runCalls(this.tools, calls, answer, (name, given) => this.#call(name, given, deadline));
  }

  async finish(deadline: number): Promise<unknown> {
    const state = this.#instance && (await this.#instance.request({ op: 'state' }, deadline)).result;
    if (this.#workspace) await this.#workspace.finish();
    return state;
  }

  score(rollout: Rollout, deadline: number, onReads?: OnReads): Score | Promise<Score> {
    return this.#verify(this.#task, rollout, deadline, onReads, this.#grade);
  }

  async close(): Promise<void> {
    await this.#instance?.close();
    await this.#workspace?.close();
  }

  async #respond(text: string, deadline: number): Promise<TurnResult> {
    if (!this.#isDialogue || !this.#instance) return { done: true };
    const { result, display, done = false, reply } = await this.#instance.request({ op: 'respond', text }, deadline);
    const messages = result === null ? [] : [{ role: 'user', content: display }];
    return { messages, done, reply: reply ?? undefined };
  }

  async #call(name: string, given: JsonObject, deadline: number): Promise<CallResult> {
    if (this.#workspace && WORKSPACE_TOOLS.some((tool) => tool.name === name))
      return this.#workspace.call(name, given, deadline);
    if (!this.#instance) throw new Error(`Nothing has the tool ${name}.`);
    const answer = await this.#instance.request({ op: 'call', name, arguments: given }, deadline);
    if (answer.invalid !== undefined) return mistake('invalid_args', answer.invalid);
    if (answer.error !== undefined) return mistake('execution_error', answer.error);
    const { result = null, display = '', done, reply } = answer;
    return { result: { value: result, display }, done, reply };
  }
}
