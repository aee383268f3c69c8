import * as z from 'zod';
import { type ToolDescription, type Turn, toolError } from '../../contract/episode.ts';
import type { Serving } from '../../contract/serving.ts';
import type { ChatMessage } from '../../contract/task.ts';
import type { ServedTask } from '../../tasks/task-set.ts';
import type { Answer, DriverEpisode, TurnResult } from '../driver.ts';
import { EpisodeFault } from '../fault.ts';
import type { Score } from '../score.ts';
import { EpisodeWorker } from '../workers/episode-worker.ts';
import type { WorkerPool } from '../workers/pool.ts';
import { scoreOf } from '../workers/verifier.ts';
import { runFactsSchema } from './layout.ts';

const messages = z.array(z.looseObject({ role: z.string() }));
/** Null where they are the tools that the episode already has. */
const tools = runFactsSchema.shape.tools.nullable();
const opening = z.object({ messages: messages.min(1).nullable(), tools });
const outcome = z.object({
  results: z.array(z.union([z.object({ error: toolError }), z.object({ value: z.unknown(), display: z.string() })])),
  messages,
  done: z.boolean(),
  tools,
});

export interface Hosting {
  pool: WorkerPool;
  tools: ToolDescription[];
  timeouts: Serving['timeouts'];
}

/** An episode that the source's own code plays, in a worker that it holds from its reset to its end. */
export class InteractiveEpisode implements DriverEpisode {
  messages: ChatMessage[] | undefined;
  tools: ToolDescription[];
  readonly #worker: EpisodeWorker;
  readonly #timeouts: Serving['timeouts'];
  #score: Promise<Score> | undefined;

  static async open(hosting: Hosting, task: ServedTask, deadline: number): Promise<InteractiveEpisode> {
    const episode = new InteractiveEpisode(hosting, task);
    try {
      const opened = read(opening, (await episode.#worker.open(deadline)).result);
      episode.messages = opened.messages ?? undefined;
      episode.tools = opened.tools ?? episode.tools;
      return episode;
    } catch (error) {
      void episode.close();
      throw error;
    }
  }

  private constructor({ pool, tools, timeouts }: Hosting, task: ServedTask) {
    this.tools = tools;
    this.#worker = new EpisodeWorker(pool, task);
    this.#timeouts = timeouts;
  }

  async takeTurn(turn: Turn, deadline: number, answer: Answer): Promise<TurnResult> {
    // A framework that owns the loop runs all the calls, and after the last turn its rewards too.
    const timeoutMs = 1000 * (this.#timeouts.tool * Math.max(1, turn.tool_calls.length) + this.#timeouts.verify);
    const taken = read(outcome, (await this.#worker.request({ op: 'turn', turn }, deadline, { timeoutMs })).result);
    for (const result of taken.results) answer(result);
    this.tools = taken.tools ?? this.tools;
    return { messages: taken.messages, done: taken.done };
  }

  async finish(deadline: number): Promise<unknown> {
    return (await this.#worker.request({ op: 'state' }, deadline)).result ?? undefined;
  }

  /** A source scores an episode once, so asking again gives the same fault. */
  score(_rollout: unknown, deadline: number): Promise<Score> {
    const limits = { timeoutMs: 1000 * this.#timeouts.verify, role: 'verifier' } as const;
    this.#score ??= this.#worker.request({ op: 'score' }, deadline, limits).then(({ result }) => scoreOf(result));
    return this.#score;
  }

  close(): Promise<void> {
    return this.#worker.close();
  }
}

function read<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  throw new EpisodeFault('tool', 'what it answered is not messages, tools and results', z.prettifyError(parsed.error));
}
