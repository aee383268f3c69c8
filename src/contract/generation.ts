// What the trainer or the endpoint said of how an episode's turns were generated. None of it bears on a reward.
import type { EpisodeRecord, Turn } from './episode.ts';

export type Generation = Pick<Turn, 'finish_reason' | 'usage'>;

/** The `finish_reason` of a trainer whose own loop kept some of the policy's tool calls from the episode. */
const UNSENT_CALLS = 'unsent_calls';

export interface TokenCounts {
  prompt: number | null;
  completion: number | null;
}

type Played = Pick<EpisodeRecord, 'steps' | 'finish'>;

/** Whether any turn was stopped by a limit on tokens, or the episode was ended for want of room for another. */
export function isCutOff(played: Played): boolean {
  return hasReason(played, (reason) => reason === 'length');
}

export function lacksCalls(played: Played): boolean {
  return hasReason(played, (reason) => reason === UNSENT_CALLS);
}

export function saysHowItEnded(played: Played): boolean {
  return hasReason(played, (reason) => reason !== undefined);
}

function hasReason({ steps, finish }: Played, matches: (reason: string | undefined) => boolean): boolean {
  return matches(finish?.finish_reason) || steps.some(({ turn }) => matches(turn?.finish_reason));
}

/** Summed over the turns. A count is null if no turn gave it. */
export function tokensOf({ steps, finish }: Played): TokenCounts {
  const sum = (...names: string[]) => {
    let total: number | null = null;
    for (const usage of [...steps.map(({ turn }) => turn?.usage), finish?.usage]) {
      const count = usage && names.map((name) => usage[name]).find(Number.isSafeInteger);
      if (typeof count === 'number' && count >= 0) total = Math.min((total ?? 0) + count, 2 ** 31 - 1);
    }
    return total;
  };
  // The second names are those of OpenAI's Responses API.
  return { prompt: sum('prompt_tokens', 'input_tokens'), completion: sum('completion_tokens', 'output_tokens') };
}
