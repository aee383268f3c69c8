// The one way that a verifier, a judge or a model is called over HTTP: deadlines, bounded retries, and no redirects.

import { setTimeout as sleep } from 'node:timers/promises';
import { parseJson } from '../contract/json.ts';
import { shapeProblem } from '../contract/json-shape.ts';
import { MAX_SERVICE_REPLY_BYTES, MIB } from '../contract/limits.ts';

const MIN_MASKED_LENGTH = 12;
const FIRST_PAUSE_MS = 250;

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
  pace?: { notBefore: number };
  isFinal?(failure: ServiceFailure): boolean;
}

export async function askService<Answer>(question: Question<Answer>): Promise<Answer> {
  const { attempts, deadline, pace = { notBefore: 0 }, isFinal = isRefusal } = question;
  let failure: ServiceFailure | undefined;
  for (let attempt = 0; attempt < attempts; attempt++) {
    const backoff = attempt === 0 ? 0 : Date.now() + Math.min(FIRST_PAUSE_MS * 2 ** (attempt - 1), 4000);
    // It waits even for a time past the deadline. Failing at once would have a trainer race through its tasks.
    const readyAt = () => Math.min(Math.max(backoff, pace.notBefore), deadline);
    while (readyAt() > Date.now()) await sleep(readyAt() - Date.now());
    if (pace.notBefore >= deadline) throw new ServiceFailure('its Retry-After is longer than the client will wait');
    if (Date.now() >= deadline) break;
    try {
      return question.read(await post(question, question.body(failure), pace));
    } catch (error) {
      if (!(error instanceof ServiceFailure)) throw error;
      failure = error;
      if (isFinal(failure)) break;
    }
  }
  throw failure ?? new ServiceFailure('its turn did not come in time');
}

function isRefusal({ status = 500 }: ServiceFailure): boolean {
  return status < 500 && status !== 408 && status !== 429;
}

async function post(
  { url, token, headers, timeoutMs, deadline }: Question<unknown>,
  body: string,
  pace: { notBefore: number },
): Promise<unknown> {
  const waitMs = Math.max(1, Math.ceil(Math.min(timeoutMs, deadline - Date.now())));
  const signal = AbortSignal.timeout(waitMs);
  let response: Response;
  let text: string;
  try {
    const allHeaders = {
      'content-type': 'application/json',
      ...(token && { authorization: `Bearer ${token}` }),
      ...headers,
    };
    // A redirect would carry the task and its answer to a host that nobody allowed.
    response = await fetch(url, { method: 'POST', headers: allHeaders, body, redirect: 'manual', signal });
    text = await readLimited(response);
  } catch (error) {
    if (error instanceof ServiceFailure) throw error;
    if (signal.aborted) throw new ServiceFailure(`it gave no answer within ${Math.round(waitMs / 100) / 10} s`);
    throw new ServiceFailure('the connection to it failed', String((error as Error).cause ?? (error as Error).name));
  }
  // Some services quote the key. A short one is a placeholder such as "EMPTY", and may be a word of the reply.
  if (token && token.length >= MIN_MASKED_LENGTH) text = text.replaceAll(token, '***');
  if (!response.ok) {
    pace.notBefore = Math.max(pace.notBefore, retryAt(response.headers.get('retry-after')));
    throw new ServiceFailure(`it answered with HTTP ${response.status}`, text, response.status);
  }
  const problem = shapeProblem(text);
  if (problem) throw new ServiceFailure(`its reply ${problem.split('. ')[0]}`);
  try {
    return parseJson(text);
  } catch {
    throw new ServiceFailure('its reply is not JSON', text);
  }
}

async function readLimited({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_SERVICE_REPLY_BYTES)
      throw new ServiceFailure(`its reply is larger than ${MAX_SERVICE_REPLY_BYTES / MIB} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** The header is seconds or a date. One mistaken reply must not shut a service out for more than ten minutes. */
function retryAt(header: string | null): number {
  const at = /^[\d.]+$/.test(header ?? '') ? Date.now() + Number(header) * 1000 : Date.parse(header ?? '');
  return Math.min(at || 0, Date.now() + 600_000);
}
