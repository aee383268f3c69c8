import { LRUCache } from 'lru-cache';
import { askModel, type ModelMemory, type ModelQuestion } from '../../client/ask-model.ts';
import { ServiceFailure } from '../../client/ask-service.ts';
import type { JudgeUse, ScoreRequest } from '../../contract/api/judge.ts';
import { isComplete } from '../../contract/completion.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { type JsonObject, stringifyJson } from '../../contract/json.ts';
import type { Rubric } from '../../contract/rubric.ts';
import { digestOf } from '../../files/digest.ts';
import type { JudgeSettings } from '../settings/schema.ts';
import { gradingMessages, verdictFormat } from './prompt.ts';
import { JudgeQueue, type Waiter } from './queue.ts';
import { firstChoice, type Marks, readMarks } from './verdict.ts';

const CACHE_CHARACTERS = 64 * 1024 * 1024;

export interface Asker {
  /** Users do not share a cache, or one could learn what another had asked. */
  user: string;
  settings: JudgeSettings & { api_key?: string };
  /** Added to, whether the request succeeds or not. */
  use: JudgeUse;
  waiter?: Waiter;
  /** Runs at the request's turn, unless the cache has answered it. It may throw instead of asking the model. */
  meter?<Answer>(askModel: () => Promise<Answer>): Promise<Answer>;
}

interface Request<Answer> extends Pick<ModelQuestion<Answer>, 'request' | 'read' | 'deadline' | 'mayDropTemperature'> {
  timeoutMs?: number;
  isCacheable(answer: Answer): boolean;
  /** Whether an identical request may be answered from the cache, or by one that is under way. */
  isRepeatable: boolean;
}

/** The deployment's one door to its judge model: it holds the limit on concurrency, the cache, and the retries. */
export class Judge {
  readonly #queue = new JudgeQueue();
  #memory: ModelMemory & { of: string } = { of: '', notBefore: 0 };
  readonly #underWay = new Map<string, Promise<unknown>>();
  readonly #cache = new LRUCache<string, object>({
    maxSize: CACHE_CHARACTERS,
    sizeCalculation: (answer) => stringifyJson(answer).length,
  });

  grade(asker: Asker, rubric: Rubric, request: ScoreRequest): Promise<Marks> {
    const { model, max_tokens, structured_output, parameters } = asker.settings;
    const messages = gradingMessages(rubric, request);
    const options = {
      temperature: 0,
      max_tokens,
      response_format: structured_output ? verdictFormat(rubric) : undefined,
    };
    const given = Object.entries({ ...options, ...parameters }).filter(([, value]) => value !== null);
    return this.#ask(
      asker,
      {
        mayDropTemperature: !('temperature' in parameters),
        request: (failure) => {
          // At temperature 0 the same question would get the same answer.
          const reminder =
            failure?.detail && !failure.status ? `\nAn earlier attempt was discarded: ${failure.message}.` : '';
          const asked = messages.map((message) =>
            message.role === 'user' ? { ...message, content: message.content + reminder } : message,
          );
          return { ...Object.fromEntries(given), model, messages: asked };
        },
        read: (reply) => readMarks(reply, rubric, stringifyJson(request.rollout)),
        timeoutMs: request.attempt_timeout_s && request.attempt_timeout_s * 1000,
        deadline: Date.now() + request.timeout_s * 1000,
        isRepeatable: true,
        isCacheable: () => true,
      },
      stringifyJson(rubric),
    );
  }

  /** The job writes the request, and the deployment picks the model. */
  chat(asker: Asker, request: JsonObject): Promise<object> {
    const { model, timeout, attempts } = asker.settings;
    return this.#ask(asker, {
      request: () => ({ ...request, model }),
      read: (reply) => {
        firstChoice(reply);
        return reply as object;
      },
      deadline: Date.now() + timeout * 1000 * (attempts + 1),
      // Who asks for a temperature wants a new sample each time.
      isRepeatable: !request.temperature || request.seed !== undefined,
      isCacheable: (reply) => {
        const { finish_reason: finish, message } = firstChoice(reply);
        // What a job takes for a fault must be asked anew, or that would last as long as the server.
        return finish === 'stop' && Boolean(message.content) && isComplete(finish, message.content ?? '');
      },
    });
  }

  async #ask<Answer extends object>(asker: Asker, request: Request<Answer>, context = ''): Promise<Answer> {
    const { user, settings, use } = asker;
    const key = digestOf([user, settings.url, context, stringifyJson(request.request(undefined))].join('\n'));
    const known = request.isRepeatable ? (this.#cache.get(key) ?? this.#underWay.get(key)) : undefined;
    use.requests += 1;
    try {
      // If the request that this one joined fails, perhaps for a deadline of its own, this one asks for itself.
      const shared =
        known &&
        (await beforeDeadline(
          Promise.resolve(known).catch(() => undefined),
          request.deadline,
        ));
      if (shared) {
        use.cached += 1;
        return shared as Answer;
      }
      const asking = this.#askModel(asker, request).finally(() => this.#underWay.delete(key));
      if (request.isRepeatable) this.#underWay.set(key, asking);
      const answer = await beforeDeadline(asking, request.deadline);
      if (request.isRepeatable && request.isCacheable(answer)) this.#cache.set(key, answer);
      return answer;
    } catch (error) {
      use.failed += 1;
      if (!(error instanceof ServiceFailure)) throw error;
      // A provider's complaint about our key may show part of it.
      const said = error.detail && error.status !== 401 && error.status !== 403 ? ` It said: ${error.detail}` : '';
      throw new TrainplaneError('judge_failed', `The judge failed: ${error.message}.${said}`);
    }
  }

  #askModel<Answer>(
    asker: Asker,
    { request, mayDropTemperature, read, deadline, timeoutMs }: Request<Answer>,
  ): Promise<Answer> {
    const { settings, use, waiter, meter } = asker;
    const of = `${settings.url} ${settings.model}`;
    if (this.#memory.of !== of) this.#memory = { of, notBefore: 0 };
    const countThenRead = (reply: unknown): Answer => {
      for (const kind of ['prompt_tokens', 'completion_tokens'] as const) {
        const tokens = Object(reply).usage?.[kind];
        if (Number.isSafeInteger(tokens)) use[kind] += tokens;
      }
      return read(reply);
    };
    const ask = () =>
      askModel(
        {
          request,
          mayDropTemperature,
          deadline,
          read: countThenRead,
          attempts: settings.attempts,
          token: settings.api_key,
          url: `${settings.url.replace(/\/+$/, '')}/chat/completions`,
          timeoutMs: timeoutMs ?? settings.timeout * 1000,
        },
        this.#memory,
      );
    return this.#queue.run(meter ? () => meter(ask) : ask, settings.concurrency, deadline, waiter);
  }
}

/** A request that is still queued at its deadline is answered then; when its turn comes, it calls nobody. */
async function beforeDeadline<Answer>(answer: Promise<Answer>, deadline: number): Promise<Answer> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    const failure = new ServiceFailure(
      "its turn did not come in time. Raise the judge's concurrency, or the client's reply_timeout_s",
    );
    timer = setTimeout(reject, deadline - Date.now() + 50, failure);
  });
  return Promise.race([answer, late]).finally(() => clearTimeout(timer));
}
