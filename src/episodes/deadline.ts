import { EpisodeFault } from '../environments/fault.ts';

/** A driver knows what was late, so it gets this long to report the fault itself. Stock clients still wait by then. */
const GRACE_MS = 3000;

/** Without this, a driver that never answers would hold its session for ever. */
export function withinDeadline<Result>(work: Promise<Result>, deadline: number): Promise<Result> {
  return new Promise((resolve, reject) => {
    const giveUp = () =>
      reject(new EpisodeFault('server', "the environment gave no answer within the client's reply_timeout_s"));
    const timer = setTimeout(giveUp, Math.max(0, deadline - Date.now()) + GRACE_MS);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
