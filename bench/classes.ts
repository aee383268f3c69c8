// One OpenEnv class, hosted here and played with our batch client, beside the same file on its own server and client.
import { readFileSync } from 'node:fs';
import { shareSourcePackages } from '../test/support/machine/source-packages.ts';
import { type Finding, inTurns, median } from './measure.ts';
import { OPENENV, pythonWith, withPeer } from './peers.ts';
import { withSite } from './site.ts';
import { OPERANDS } from './sums.ts';
import { withTrainer } from './trainer.ts';

const CLASS_FILE = 'bench/peers/sums_class.py';
const STEP = { episodes: 512, calls: 4 };
const ROUNDS = 5;

export function classSteps(): Promise<Finding[]> {
  return withSite(async (site) => {
    const source = { kind: 'openenv', path: 'sums_env', train: OPERANDS.length };
    await site.write({
      'sums/environment.yaml': JSON.stringify({ name: 'sums', version: '1.0.0', source }),
      'sums/sums_env/server/app.py': readFileSync(CLASS_FILE, 'utf8'),
    });
    await site.tp('env', 'push', 'sums');
    const { variables } = await site.hold('--environment', 'sums');
    let played = 0;
    const waits = await withPeer([...(await pythonWith(OPENENV)), CLASS_FILE], ({ url }) =>
      withTrainer('openenv-class', url, (playPeer) =>
        withTrainer('batch-class', variables.TUNEPLANE_JOB_ENVIRONMENT_URL ?? '', (play) => {
          const ours = async () => {
            const waitedMs = await play(STEP);
            played += STEP.episodes;
            await site.untilStored(played);
            return waitedMs;
          };
          return inTurns(ROUNDS, { ours, peer: () => playPeer(STEP) });
        }),
      ),
    );
    return [
      {
        work: `A step of ${STEP.episodes} episodes of an OpenEnv class, with ${STEP.calls + 1} actions each`,
        unit: 'ms',
        ours: median(waits.ours),
        peer: ['its own server', median(waits.peer)],
        target: ['at most', 1],
      },
    ];
  }, shareSourcePackages);
}
