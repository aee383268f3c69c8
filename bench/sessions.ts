// 4,096 sockets, each with an episode under way at the same time. Any wrong answer ends the benchmark.
import { Players } from './client.ts';
import { type Finding, familyOf, peakMegabytesOf } from './measure.ts';
import { withSite } from './site.ts';
import { episodeOf, pushSums } from './sums.ts';

const SESSIONS = 4096;
const EPISODES = 10;

export function sessions(): Promise<Finding[]> {
  return withSite(async (site) => {
    await pushSums(site);
    const { variables } = await site.hold('--environment', 'sums');
    const players = await Players.connect(variables.TUNEPLANE_JOB_ENVIRONMENT_URL ?? '', SESSIONS);
    const script = episodeOf(0);
    for (let round = 0; round < EPISODES; round++) {
      // All reset before any replies, as when a trainer generates for a whole batch.
      await players.play((episode) => script(episode).slice(0, 1), 1);
      players.played -= SESSIONS;
      await players.play((episode) => script(episode).slice(1), 1);
    }
    await site.untilStored(players.played);
    const [server = 0, ...job] = familyOf(site.address.pid).map(peakMegabytesOf);
    players.close();
    const work = `${SESSIONS.toLocaleString('en')} open sessions, peak memory`;
    return [
      {
        work: `${work} of the job's processes`,
        unit: 'MB',
        ours: job.reduce((a, b) => a + b),
        target: ['at most', 300],
      },
      { work: `${work} of the server`, unit: 'MB', ours: server },
    ];
  });
}
