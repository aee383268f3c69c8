// Calls to one Python tool. The time includes each episode's reset and reply, and for us its storing.
import { Players } from './client.ts';
import { type Finding, inTurns, median, timeMs } from './measure.ts';
import { referenceCommand, withPeer } from './peers.ts';
import { withSite } from './site.ts';
import { CALLS_IN_AN_EPISODE, episodeOf, pushSums, taskFileOf } from './sums.ts';

const ROUNDS = 5;
const SESSIONS = 64;
const EPISODES = { ours: 60, reference: 3 };
const SCRIPT = episodeOf(CALLS_IN_AN_EPISODE);

export function tools(): Promise<Finding[]> {
  return withSite(async (site) => {
    await pushSums(site, { withTool: true });
    const { variables } = await site.hold('--environment', 'sums');
    return withPeer(await referenceCommand('tools', taskFileOf(site)), async ({ url }) => {
      const ours = await Players.connect(variables.TUNEPLANE_JOB_ENVIRONMENT_URL ?? '', SESSIONS);
      const reference = await Players.connect(url, SESSIONS);
      const rate = async (episodes: number, play: () => Promise<void>) =>
        (1000 * SESSIONS * episodes * CALLS_IN_AN_EPISODE) / (await timeMs(play));
      const rates = await inTurns(ROUNDS, {
        ours: () =>
          rate(EPISODES.ours, () => ours.play(SCRIPT, EPISODES.ours).then(() => site.untilStored(ours.played))),
        reference: () => rate(EPISODES.reference, () => reference.play(SCRIPT, EPISODES.reference)),
      });
      for (const players of [ours, reference]) players.close();
      return [
        {
          work: `\`call_tool\` on a Python tool, ${SESSIONS} sessions`,
          unit: 'calls/s',
          ours: median(rates.ours),
          peer: ['OpenEnv MCP', median(rates.reference)],
          target: ['at least', 20],
        },
      ];
    });
  });
}
