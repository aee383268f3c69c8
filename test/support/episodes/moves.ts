import type { Deployment, Invocation } from '../deployment/deployment.ts';
import { type Files, fixture } from '../files.ts';

export type Move = number | string | [string, object];

/** Both right answers of the default environment's eval split. */
export const RIGHT: Move[] = [0, '7888', 1, '7999'];

/** Runs `command`, such as "eval --environment sums", with a job that makes these moves. */
export function playMoves(
  site: Deployment,
  command: string,
  moves: Move[],
  { files = {}, ...invocation }: Invocation & { files?: Files } = {},
) {
  const [verb = '', ...flags] = command.split(' ');
  const experiment = site.experiment('node moves.mjs', { 'moves.mjs': fixture('jobs/moves.mjs'), ...files });
  return site.run([verb, experiment, ...flags, '--env-var', `MOVES=${JSON.stringify(moves)}`], invocation);
}
