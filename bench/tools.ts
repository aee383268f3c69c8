// Calls to one Python tool. The time includes each episode's reset and reply, and for us its storing.
import { Players } from './client.ts';
import { type Finding, inTurns, median, timeMs } from './measure.ts';
import { referenceCommand, withPeer } from './peers.ts';
import { withSite } from './site.ts';
import { episodeOf, pushSums, taskFileOf } from './sums.ts';

const ROUNDS = 3;
const SESSIONS = 64;
const CALLS_IN_AN_EPISODE = [32, 8];
/** A round's calls on each session. The reference takes as long over fewer. */
const CALLS = { ours: 480, reference: 32 };

export function tools(): Promise<Finding[]> {
  return withSite(async (site) => {
    await pushSums(site, { withTool: true });
    const { variables } = await site.hold('--environment', 'sums');
    return withPeer(await referenceCommand('tools', taskFileOf(site)), async ({ url }) => {
      const players = {
        ours: await Players.connect(variables.TUNEPLANE_JOB_ENVIRONMENT_URL ?? '', SESSIONS),
        reference: await Players.connect(url, SESSIONS),
      };
      const findings: Finding[] = [];
      for (const calls of CALLS_IN_AN_EPISODE) {
        const rateOf = (name: keyof typeof players) => async () => {
          const tookMs = await timeMs(async () => {
            await players[name].play(episodeOf(calls), CALLS[name] / calls);
            if (name === 'ours') await site.untilStored(players.ours.played);
          });
          return (1000 * SESSIONS * CALLS[name]) / tookMs;
        };
        const { ours, reference } = await inTurns(ROUNDS, { ours: rateOf('ours'), reference: rateOf('reference') });
        findings.push({
          work: `Python tool, ${SESSIONS} sessions, ${calls} calls an episode`,
          unit: 'calls/s',
          ours: median(ours),
          peer: ['OpenEnv MCP', median(reference)],
          target: ['at least', 20],
        });
      }
      for (const one of Object.values(players)) one.close();
      return findings;
    });
  });
}
