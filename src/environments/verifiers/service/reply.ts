// What the verifiers that ask a service over HTTP have in common.
import { ServiceFailure } from '../../../client/ask-service.ts';
import type { FaultRecord } from '../../../contract/episode.ts';
import { stringifyJson } from '../../../contract/json.ts';
import { EpisodeFault } from '../../fault.ts';
import { areComponents, readScore, type Score } from '../../score.ts';

/**
 * A service may send further keys, and they are ignored. It may have had a `components` of its own before that key
 * had a meaning here, so one of another shape costs no reward and is told to `onOddComponents`.
 */
export function readReply(reply: unknown, onOddComponents?: () => void): Score {
  // A bare number or boolean could be any service's "OK", so only an object counts.
  const { reward, components, details, error } = Object(reply);
  if (error) throw new ServiceFailure('its reply has an "error"', stringifyJson(reply));
  const isOdd = !areComponents(components ?? {});
  const score = readScore({ reward, details, components: isOdd ? undefined : components });
  if ('problem' in score) throw new ServiceFailure('its reply has no finite number as "reward"', stringifyJson(reply));
  if (isOdd) onOddComponents?.();
  return score;
}

export function asServiceFault(source: FaultRecord['source'], error: unknown): unknown {
  return error instanceof ServiceFailure ? new EpisodeFault(source, error.message, error.detail) : error;
}
