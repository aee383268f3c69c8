// Whole episodes with a built-in verifier: the CPU of a message with 64 sessions, and a step's latency with one.
import { Players } from './client.ts';
import { cpuMsOf, type Finding, familyOf, inTurns, median } from './measure.ts';
import { type Peer, referenceCommand, withPeer } from './peers.ts';
import { type Site, withSite } from './site.ts';
import { episodeOf, pushSums, taskFileOf } from './sums.ts';

const ROUNDS = 5;
const SESSIONS = 64;
/** A round's episodes on each session. The reference takes as long over fewer. */
const EPISODES = { ours: 500, echo: 500, sync: 50, async: 50 };
const EPISODES_IN_SERIES = 2000;
const SCRIPT = episodeOf(0);

type Servers = Record<keyof typeof EPISODES, Peer>;

export function episodes(): Promise<Finding[]> {
  return withSite(async (site) => {
    await pushSums(site);
    const { variables } = await site.hold('--environment', 'sums');
    const ours = { pid: site.address.pid, url: variables.TUNEPLANE_JOB_ENVIRONMENT_URL ?? '' };
    const commands = {
      echo: [process.execPath, 'bench/peers/echo.mjs'],
      sync: await referenceCommand('sync', taskFileOf(site)),
      async: await referenceCommand('async', taskFileOf(site)),
    };
    return withPeer(commands.echo, (echo) =>
      withPeer(commands.sync, (sync) =>
        withPeer(commands.async, async (withAsyncSteps) => {
          const servers = { ours, echo, sync, async: withAsyncSteps };
          return [...(await cpuPerMessage(site, servers)), ...(await stepLatency(servers))];
        }),
      ),
    );
  });
}

/** Ours is that of the server, the runner and the episode server, until the last episode is in the database. */
async function cpuPerMessage(site: Site, servers: Servers): Promise<Finding[]> {
  const all: Players[] = [];
  const contestant = async (name: keyof Servers) => {
    const players = await Players.connect(servers[name].url, SESSIONS, { isEcho: name === 'echo' });
    all.push(players);
    return async () => {
      const family = familyOf(servers[name].pid);
      const before = cpuMsOf(family);
      await players.play(SCRIPT, EPISODES[name]);
      if (name === 'ours') await site.untilStored(players.played);
      return (cpuMsOf(family) - before) / (SESSIONS * EPISODES[name] * SCRIPT(0).length);
    };
  };
  const costs = await inTurns(ROUNDS, {
    ours: await contestant('ours'),
    echo: await contestant('echo'),
    sync: await contestant('sync'),
    async: await contestant('async'),
  });
  for (const players of all) players.close();
  const cost = { work: `CPU of a message, ${SESSIONS} sessions`, unit: 'ms', ours: median(costs.ours) };
  return [
    { ...cost, peer: ['`ws` echo', median(costs.echo)] },
    { ...cost, peer: ['OpenEnv', median(costs.sync)], target: ['at most', 1] },
    { ...cost, peer: ['OpenEnv, async steps', median(costs.async)], target: ['at most', 1] },
  ];
}

/** The step is the one that scores and records the episode. */
async function stepLatency(servers: Servers): Promise<Finding[]> {
  const latencyOf = (server: Peer) => async () => {
    const [players, times] = [await Players.connect(server.url, 1), [] as number[]];
    await players.play(SCRIPT, EPISODES_IN_SERIES, ({ isStep }, ms) => isStep && times.push(ms));
    players.close();
    return median(times);
  };
  const times = await inTurns(ROUNDS, {
    ours: latencyOf(servers.ours),
    sync: latencyOf(servers.sync),
    async: latencyOf(servers.async),
  });
  const latency = { work: 'Step latency, one session', unit: 'ms', ours: median(times.ours) };
  return [
    { ...latency, peer: ['OpenEnv', median(times.sync)], target: ['at most', 1] },
    { ...latency, peer: ['OpenEnv, async steps', median(times.async)], target: ['at most', 1] },
  ];
}
