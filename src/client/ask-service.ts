// Calls an outside verifier, judge or model, with a deadline and a bounded number of attempts.

import { setTimeout as sleep } from 'node:timers/promises';
import pRetry, { AbortError } from 'p-retry';
import { parseJson } from '../contract/json.ts';
import { shapeProblem } from '../contract/json-shape.ts';
import { MAX_SERVICE_REPLY_BYTES, MIB } from '../contract/limits.ts';
import { ReplyTooLarge, reasonOf, requestText } from './http.ts';
import { proxyAgentFor } from './proxy.ts';

const MIN_MASKED_LENGTH = 12;
/** A timer can fire a little early. The last pause ends this long after the deadline, so that no attempt follows it. */
const TIMER_SLACK_MS = 5;
/** Limits on requests are mostly for each minute. Pauses double from the first to the longest. */
const RATE_LIMITS = { firstPauseMs: 1000, longestPauseMs: 30_000, patienceMs: 180_000 };

/** Why a service gave no usable answer. `message` is in our own words; `detail` is the service's. */
export class ServiceFailure extends Error {
  readonly detail: string | undefined;
  readonly status: number | undefined;

  constructor(message: string, detail?: string, status?: number) {
    super(message);
    this.detail = detail?.slice(0, 4000);
    this.status = status;
  }
}

/** A 429 that does not say how long to wait. */
class RateLimited extends ServiceFailure {}

/** No request is sent before this time, in epoch milliseconds. */
type Pace = { notBefore: number };

export interface Question<Answer> {
  url: string;
  token?: string;
  headers?: Record<string, string>;
  /** The JSON to send, given why the last attempt failed. */
  body(lastFailure: ServiceFailure | undefined): string;
  /** Throws a `ServiceFailure` for a reply that is no answer. */
  read(reply: unknown): Answer;
  attempts: number;
  /** For one attempt, from when it is sent. */
  timeoutMs: number;
  /** For them all, in epoch milliseconds. */
  deadline: number;
  /** Shared by all questions to one service, so that its Retry-After holds them all back. */
  pace?: Pace;
  /** It is someone else's, so the proxy variables apply. Our own servers are always reached directly. */
  isOutside?: boolean;
  isFinal?(failure: ServiceFailure): boolean;
}

export async function askService<Answer>(question: Question<Answer>): Promise<Answer> {
  const { attempts, deadline, pace = { notBefore: 0 }, isFinal = isRefusal } = question;
  let failure: ServiceFailure | undefined;
  const limit = { pauses: 0, endsAt: Math.min(deadline, Date.now() + RATE_LIMITS.patienceMs) };
  // A rate limit passes by itself, so waiting it out uses no attempt.
  const attempt = async (): Promise<Answer> => {
    await waitForTurn(pace, deadline);
    if (Date.now() >= deadline) throw new AbortError(failure ?? new ServiceFailure('its turn did not come in time'));
    try {
      return question.read(await post(question, question.body(failure), pace));
    } catch (error) {
      const pauseMs =
        Math.min(RATE_LIMITS.firstPauseMs * 2 ** limit.pauses, RATE_LIMITS.longestPauseMs) * (1 + Math.random() / 2);
      if (!(error instanceof RateLimited) || Date.now() + pauseMs >= limit.endsAt) throw error;
      limit.pauses++;
      return sleep(pauseMs).then(attempt);
    }
  };
  return pRetry(attempt, {
    retries: attempts - 1,
    minTimeout: 250,
    maxTimeout: 4000,
    maxRetryTime: Math.max(0, deadline - Date.now()) + TIMER_SLACK_MS,
    shouldRetry({ error }) {
      if (!(error instanceof ServiceFailure)) return false;
      failure = error;
      return !isFinal(error);
    },
  });
}

/** It waits until the deadline even if its turn comes later. Failing at once would have a trainer race through its tasks. */
async function waitForTurn(pace: Pace, deadline: number): Promise<void> {
  const readyAt = () => Math.min(pace.notBefore, deadline);
  while (readyAt() > Date.now()) await sleep(readyAt() - Date.now());
  if (pace.notBefore >= deadline)
    throw new AbortError(new ServiceFailure('its Retry-After is longer than the client will wait'));
}

function isRefusal({ status = 500 }: ServiceFailure): boolean {
  return status < 500 && status !== 408 && status !== 429;
}

async function post(
  { url, token, headers, timeoutMs, deadline, isOutside }: Question<unknown>,
  body: string,
  pace: Pace,
): Promise<unknown> {
  const waitMs = Math.max(1, Math.ceil(Math.min(timeoutMs, deadline - Date.now())));
  const signal = AbortSignal.timeout(waitMs);
  const request = { method: 'POST', token, headers, body, signal, maxBytes: MAX_SERVICE_REPLY_BYTES };
  const send = async () => requestText(url, { ...request, agent: isOutside ? await proxyAgentFor(url) : undefined });
  const reply = await send().catch((error) => {
    if (error instanceof ReplyTooLarge)
      throw new ServiceFailure(`its reply is larger than ${MAX_SERVICE_REPLY_BYTES / MIB} MiB`);
    if (signal.aborted) throw new ServiceFailure(`it gave no answer within ${Math.round(waitMs / 100) / 10} s`);
    throw new ServiceFailure('the connection to it failed', reasonOf(error));
  });
  // Some services quote the key. A short one is a placeholder such as "EMPTY", and may be a word of the reply.
  const text = token && token.length >= MIN_MASKED_LENGTH ? reply.text.replaceAll(token.trim(), '***') : reply.text;
  if (!reply.ok) {
    const told = retryAt(reply.headers['retry-after']);
    pace.notBefore = Math.max(pace.notBefore, told);
    // OpenAI also answers 429 when an account has no credit, and no wait mends that.
    const isRateLimit = reply.status === 429 && told <= Date.now() && !text.includes('insufficient_quota');
    throw new (isRateLimit ? RateLimited : ServiceFailure)(`it answered with HTTP ${reply.status}`, text, reply.status);
  }
  const problem = shapeProblem(text);
  if (problem) throw new ServiceFailure(`its reply ${problem.split('. ')[0]}`);
  try {
    return parseJson(text);
  } catch {
    throw new ServiceFailure('its reply is not JSON', text);
  }
}

/** The header is seconds or a date. One mistaken reply must not shut a service out for more than ten minutes. */
function retryAt(header: string | undefined): number {
  const at = /^[\d.]+$/.test(header ?? '') ? Date.now() + Number(header) * 1000 : Date.parse(header ?? '');
  return Math.min(at || 0, Date.now() + 600_000);
}
