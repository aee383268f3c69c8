import { randomUUID } from 'node:crypto';
import { askService } from '../../../client/ask-service.ts';
import { COMPONENTS_RULE } from '../../score.ts';
import type { Listeners, Site } from '../../site.ts';
import { jsonWithTask } from '../../with-task.ts';
import type { Verifier } from '../kind.ts';
import { asServiceFault, readReply } from '../service/reply.ts';

const ATTEMPTS = 3;

export function endpointVerifier(url: string, { serving, verifierToken }: Site, listeners: Listeners): Verifier {
  const pace = { notBefore: 0 };
  let hasWarned = false;
  const warnOnce = () => {
    if (!hasWarned)
      listeners.onNotice(`verifier: "components" is ignored in replies where it is not ${COMPONENTS_RULE}`);
    hasWarned = true;
  };
  return (task, rollout, deadline) =>
    askService({
      url,
      token: verifierToken,
      timeoutMs: serving.timeouts.verify * 1000,
      deadline,
      pace,
      isOutside: true,
      attempts: ATTEMPTS,
      headers: { 'idempotency-key': randomUUID() },
      body: () => jsonWithTask({ rollout }, task),
      read: (reply) => readReply(reply, warnOnce),
    }).catch((error) => Promise.reject(asServiceFault('verifier', error)));
}
