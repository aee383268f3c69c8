import { askService, ServiceFailure } from '../../../client/ask-service.ts';
import { parseJson, stringifyJson } from '../../../contract/json.ts';
import type { Task } from '../../../contract/task.ts';
import { EpisodeFault } from '../../fault.ts';
import type { RubricScorer } from '../../site.ts';
import type { Verifier } from '../kind.ts';
import { asServiceFault, readReply } from '../service/reply.ts';

/** Enough to see the server through a restart. The judge does its own retrying. */
const ATTEMPTS = 10;

export function rubricVerifier({ url, token, rubric }: RubricScorer, attemptTimeoutS: number): Verifier {
  return (task, { text, steps }, deadline) => {
    const { prompt } = parseJson(task.json) as Task;
    const request = {
      rubric,
      task: { prompt, answer: task.answer },
      rollout: { text, steps },
      attempt_timeout_s: attemptTimeoutS,
    };
    return askService({
      url,
      token,
      deadline,
      timeoutMs: Number.POSITIVE_INFINITY,
      attempts: ATTEMPTS,
      // The server is to give up first, so that its reason is the one recorded.
      body: () => stringifyJson({ ...request, timeout_s: Math.max(1, (deadline - Date.now()) * 0.98) / 1000 }),
      read: (reply) => readReply(reply),
      isFinal: ({ status }) => status !== undefined,
    }).catch((error) => Promise.reject(asJudgeFault(error)));
  };
}

/** An answer from our own server wraps what the judge's model said, which may quote the task's answer. */
function asJudgeFault(error: unknown): unknown {
  if (!(error instanceof ServiceFailure && error.status)) return asServiceFault('judge', error);
  const { code, message } = errorIn(error.detail);
  const problem = code === 'quota_exceeded' ? 'the run has reached its judge_token_limit' : 'it gave no usable verdict';
  return new EpisodeFault('judge', problem, message);
}

function errorIn(body = ''): { code?: string; message: string } {
  try {
    const { code, message } = JSON.parse(body).error;
    return { code, message };
  } catch {
    return { message: body };
  }
}
