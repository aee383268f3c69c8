import { stringifyJson } from '../../contract/json.ts';
import { MIB } from '../../contract/limits.ts';
import { digestOf } from '../../files/digest.ts';
import type { Conversation } from './conversation.ts';
import type { Place, Rollouts } from './rollouts.ts';

/** A task's rollouts are kept in memory up to this size. The others are read again if they are paired. */
const KEPT_BYTES = 4 * MIB;

interface Candidate {
  place: Place;
  reward: number;
  kept?: Conversation;
}

export type Pair = [chosen: Conversation, rejected: Conversation];

/** Pairs each task's best rollout with its worst, the second best with the second worst, and so on while they differ. */
export async function* pairsOf(rollouts: Rollouts): AsyncGenerator<Pair> {
  const read = ({ kept, place }: Candidate) => kept ?? rollouts.readAgain(place);
  for await (const candidates of rivalsIn(rollouts)) {
    candidates.sort((a, b) => b.reward - a.reward);
    for (;;) {
      const [best, worst] = [candidates.shift(), candidates.pop()];
      if (!best || !worst || best.reward === worst.reward) {
        rollouts.leftOut.unpaired += candidates.length + [best, worst].filter(Boolean).length;
        break;
      }
      const pair: Pair = [await read(best), await read(worst)];
      // A judge may reward the same words differently, and such a pair has no gradient.
      if (stringifyJson(pair[0].completion) === stringifyJson(pair[1].completion)) rollouts.leftOut.unpaired += 2;
      else yield pair;
    }
  }
}

/** The rollouts that began alike. One task may open differently each time, and a pair must share its prompt. */
async function* rivalsIn(rollouts: Rollouts): AsyncGenerator<Candidate[]> {
  const byOpening = new Map<string, Candidate[]>();
  let [taskIndex, bytes] = [-1, 0];
  for await (const { place, conversation } of rollouts.byTaskIndex()) {
    if (place.task_index !== taskIndex) {
      yield* byOpening.values();
      byOpening.clear();
      [taskIndex, bytes] = [place.task_index, 0];
    }
    const { environment, task_id, prompt, tools, reward } = conversation;
    const key = digestOf(stringifyJson([environment, task_id, prompt, tools]));
    const rivals = byOpening.get(key) ?? [];
    bytes += place.bytes;
    rivals.push({ place, reward, kept: bytes <= KEPT_BYTES ? conversation : undefined });
    byOpening.set(key, rivals);
  }
  yield* byOpening.values();
}
