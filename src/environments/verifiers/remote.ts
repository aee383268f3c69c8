import { randomUUID } from 'node:crypto';
import { askService, ServiceFailure } from '../../client/ask-service.ts';
import type { FaultRecord } from '../../contract/episode.ts';
import { parseJson, stringifyJson } from '../../contract/json.ts';
import type { Task } from '../../contract/task.ts';
import { EpisodeFault } from '../fault.ts';
import { readVerdict, type Verdict, type Verifier } from './kind.ts';

const ENDPOINT_ATTEMPTS = 3;
/** Enough to see the server through a restart. The judge does its own retrying. */
const SERVER_ATTEMPTS = 10;

/** Where a rubric is scored: the run's judge endpoint, or an author's own login. */
export interface RubricScorer {
  url: string;
  token: string | undefined;
  /** A run leaves it out, as its spec has pinned one. */
  rubric?: string;
}

export function endpointVerifier(url: string, token: string | undefined, timeoutMs: number): Verifier {
  const pace = { notBefore: 0 };
  return (task, rollout, deadline) =>
    askService({
      url,
      token,
      timeoutMs,
      deadline,
      pace,
      attempts: ENDPOINT_ATTEMPTS,
      headers: { 'idempotency-key': randomUUID() },
      body: () => `{"task":${task.json},"rollout":${stringifyJson(rollout)}}`,
      read: readReply,
    }).catch((error) => Promise.reject(asFault('verifier', error)));
}

export function rubricVerifier({ url, token, rubric }: RubricScorer, timeoutMs: number): Verifier {
  return (task, { text, steps }, deadline) => {
    const { prompt } = parseJson(task.json) as Task;
    const request = {
      rubric,
      task: { prompt, answer: task.answer },
      rollout: { text, steps },
      attempt_timeout_s: timeoutMs / 1000,
    };
    return askService({
      url,
      token,
      deadline,
      timeoutMs: Number.POSITIVE_INFINITY,
      attempts: SERVER_ATTEMPTS,
      // The server is to give up first, so that its reason is the one recorded.
      body: () => stringifyJson({ ...request, timeout_s: Math.max(1, (deadline - Date.now()) * 0.98) / 1000 }),
      read: readReply,
      isFinal: ({ status }) => status !== undefined,
    }).catch((error) => Promise.reject(asFault('judge', error)));
  };
}

function readReply(reply: unknown): Verdict {
  // A bare number or boolean could be any service's "OK".
  const { reward, details, error } = Object(reply);
  if (error) throw new ServiceFailure('its reply has an "error"', stringifyJson(reply));
  const verdict = readVerdict({ reward, details });
  if (verdict) return verdict;
  throw new ServiceFailure('its reply has no finite number as "reward"', stringifyJson(reply));
}

function asFault(source: FaultRecord['source'], error: unknown): unknown {
  if (!(error instanceof ServiceFailure)) return error;
  // Our own server has wrapped what the judge's model said, which may quote the answer.
  if (source === 'judge' && error.status)
    return new EpisodeFault(source, 'it gave no usable verdict', messageIn(error.detail));
  return new EpisodeFault(source, error.message, error.detail);
}

function messageIn(body = ''): string {
  try {
    return JSON.parse(body).error.message;
  } catch {
    return body;
  }
}
