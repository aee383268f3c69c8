// How long a Python trainer waits for one step's episodes, through the shipped client and with every episode recorded.
import { type Finding, inTurns, median } from './measure.ts';
import { referenceCommand, withPeer } from './peers.ts';
import { withSite } from './site.ts';
import { pushSums, taskFileOf } from './sums.ts';
import { withTrainer } from './trainer.ts';

const EPISODES = 512;
const MANY_EPISODES = 4096;

export function replySteps(): Promise<Finding[]> {
  return compareSteps({ work: 'single replies of 8 KB', calls: 0, rounds: 9, share: 0.25 });
}

export function toolSteps(): Promise<Finding[]> {
  return compareSteps({ work: 'episodes with 8 Python tool calls each', calls: 8, rounds: 3, share: 0.1 });
}

interface Comparison {
  work: string;
  calls: number;
  rounds: number;
  /** The most of the peer's wait that ours may be. */
  share: number;
}

function compareSteps({ work, calls, rounds, share }: Comparison): Promise<Finding[]> {
  return withSite(async (site) => {
    await pushSums(site, { withTool: calls > 0, maxWorkers: MANY_EPISODES });
    const { variables } = await site.hold('--environment', 'sums');
    const reference = await referenceCommand(calls > 0 ? 'tools' : 'async', taskFileOf(site));
    let played = 0;
    const waits = await withPeer(reference, ({ url }) =>
      withTrainer('openenv', url, (playPeer) =>
        withTrainer('batch', variables.TUNEPLANE_JOB_ENVIRONMENT_URL ?? '', (play) => {
          // A real trainer generates for seconds between steps, and the last step is stored meanwhile.
          const stepOf = (episodes: number) => async () => {
            const waitedMs = await play({ episodes, calls });
            played += episodes;
            await site.untilStored(played);
            return waitedMs;
          };
          const peer = () => playPeer({ episodes: EPISODES, calls });
          return inTurns(rounds, { ours: stepOf(EPISODES), peer, many: stepOf(MANY_EPISODES) });
        }),
      ),
    );
    const ours = median(waits.ours);
    return [
      {
        work: `A step of ${EPISODES} ${work}`,
        unit: 'ms',
        ours,
        peer: ['OpenEnv', median(waits.peer)],
        target: ['at most', share],
      },
      {
        work: `The same with ${MANY_EPISODES.toLocaleString('en')}`,
        unit: 'ms',
        ours: median(waits.many),
        peer: [`with ${EPISODES}`, ours],
        target: ['at most', 10],
      },
    ];
  });
}
