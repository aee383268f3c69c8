import { formatBytes } from '../../text/sizes.ts';
import type { RunnerContext } from '../context/context.ts';
import { backlogOf } from '../spools/shipper.ts';
import type { TrainerSink } from '../spools/sink.ts';

const CHECK_INTERVAL_MS = 100;
/** The alert ends at this share of the limit, so that a backlog that hovers at the limit is one alert. */
const CAUGHT_UP = 0.25;

/** Says when more than `limit` bytes of episodes come to wait for the server, and when fewer do again. */
export function watchBacklog(
  { streams }: RunnerContext,
  limit: number,
  sink: TrainerSink,
  onChange: (isOver: boolean) => void,
): void {
  const exceeds = (bytes: number) => streams.some((stream) => stream.kind === 'episodes' && backlogOf(stream) > bytes);
  let [wasOver, isAlerting] = [false, false];
  setInterval(() => {
    if (exceeds(limit) !== wasOver) {
      wasOver = !wasOver;
      onChange(wasOver);
    }
    if (isAlerting ? exceeds(limit * CAUGHT_UP) : !wasOver) return;
    isAlerting = !isAlerting;
    const message = isAlerting
      ? `Over ${formatBytes(limit)} of episodes are waiting for the server, so resets have to wait too. None is lost. Check the server, or ask an administrator to raise episode_backlog_limit.`
      : 'The server has caught up with the episodes.';
    sink.alert({ code: 'episode_backlog', subject: 'episodes', over: !isAlerting, message });
  }, CHECK_INTERVAL_MS).unref();
}
