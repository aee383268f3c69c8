import { formatBytes } from '../../text/sizes.ts';
import type { RunnerContext } from '../context/context.ts';
import { backlogOf } from '../spools/shipper.ts';
import type { TrainerSink } from '../spools/sink.ts';

const CHECK_INTERVAL_MS = 100;

/** Says when more than `limit` bytes of episodes come to wait for the server, and when fewer do again. */
export function watchBacklog(
  { streams }: RunnerContext,
  limit: number,
  sink: TrainerSink,
  onChange: (isOver: boolean) => void,
): void {
  const isOver = () => streams.some((stream) => stream.kind === 'episodes' && backlogOf(stream) > limit);
  let [wasOver, hasAlerted] = [false, false];
  setInterval(() => {
    if (isOver() === wasOver) return;
    wasOver = !wasOver;
    onChange(wasOver);
    if (hasAlerted) return;
    hasAlerted = true;
    sink.alert({
      code: 'episode_backlog',
      message: `Over ${formatBytes(limit)} of episodes were waiting for the server, so resets had to wait too. None is lost. Check the server, or ask an administrator to raise episode_backlog_limit.`,
    });
  }, CHECK_INTERVAL_MS).unref();
}
