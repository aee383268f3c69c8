import { setTimeout as sleep } from 'node:timers/promises';
import { EpisodeFault } from '../environments/fault.ts';
import { readScore, type Score } from '../environments/score.ts';

/** An evaluation tries this often whatever its client asks for, since one fault would leave it without a score. */
export const EVALUATION_TRIES = 3;
const FIRST_PAUSE_MS = 250;

/** Only a fault is tried again, and on the same rollout. The first score stands, so a retry cannot shop for a better one. */
export async function scoreWithRetries(
  score: () => Score | Promise<Score>,
  attempts: number,
  deadline: number,
): Promise<Score> {
  for (let attempt = 1, pauseMs = FIRST_PAUSE_MS; ; attempt++, pauseMs *= 4) {
    try {
      return requireSound(await score());
    } catch (error) {
      const mayPass = error instanceof EpisodeFault && !error.isUnreadable;
      if (!mayPass || attempt >= attempts || Date.now() + 2 * pauseMs >= deadline) throw error;
      await sleep(pauseMs);
    }
  }
}

/** Other frameworks let NaN through as a reward, so no driver is trusted to have checked. */
function requireSound(score: Score): Score {
  if (!Number.isFinite(score.reward)) throw new EpisodeFault('verifier', 'its reward is not a finite number');
  if (!score.components) return score;
  const read = readScore({ reward: score.reward, components: score.components });
  if ('problem' in read) throw new EpisodeFault('verifier', read.problem);
  return { ...score, components: read.components };
}
