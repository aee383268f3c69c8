// What every executor with several nodes must do.
import { expect, test } from 'vitest';
import type { Deployment } from '../deployment/deployment.ts';
import { uniqueSleep } from '../machine/processes.ts';
import { PLAY } from './executor-contract.ts';

const RANK = '$TUNEPLANE_CLUSTER_NODE_RANK';

/** Rank 0 listens at the rendezvous, and rank 1 calls it there. */
const MEET = `import { connect, createServer } from 'node:net';
const { TUNEPLANE_CLUSTER_NODE_RANK: rank, TUNEPLANE_CLUSTER_MASTER_ADDR: host, TUNEPLANE_CLUSTER_MASTER_PORT: port } = process.env;
const call = () => connect(port, host).on('error', () => setTimeout(call, 100)).on('data', (text) => console.log(String(text)));
if (rank === '0') createServer(function (peer) { peer.end('met rank 0'); this.close(); }).listen(port);
else call();`;

/** `site` has the environment `sums`, and a profile `pair` of two nodes with two GPUs each. */
export function nodesContract(site: Deployment): void {
  const linesOf = (log: string, rank: number) =>
    log
      .split('\n')
      .flatMap((line) => (line.startsWith(`[rank ${rank}] `) && !line.includes('warning: ') ? line.slice(9) : []));

  test('every node has its rank, meets the first, reaches the episode server, and logs under its rank', async () => {
    await site.json('secret set PEM', { input: 'first\nsecond' });
    const shape = `echo "${RANK} of $TUNEPLANE_CLUSTER_NUM_NODES x $TUNEPLANE_CLUSTER_GPUS_PER_NODE"`;
    const script = `${shape}; node meet.mjs; node play.mjs 7111; echo "$PEM"; printf 'half '; sleep 0.3; printf 'a line'`;
    const experiment = site.experiment(script, { ...PLAY, 'meet.mjs': MEET });
    const run = await site.run(`submit ${experiment} --profile pair:4 --environment sums --secret PEM`);
    const rest = ['What is 111 + 7000? -> 1', '***', 'half a line'];
    expect(linesOf(run.log, 0)).toEqual(['0 of 2 x 2', ...rest]);
    expect(linesOf(run.log, 1)).toEqual(['1 of 2 x 2', 'met rank 0', ...rest]);
    expect(run.episodes.scored).toBe(2);
  });

  test("one failed rank ends the job with that rank's exit code, and the others get time to save", async () => {
    const sleep = uniqueSleep();
    const first = `trap 'echo saved; exit 9' TERM; ${sleep.command} & touch up; wait`;
    const script = `if [ ${RANK} = 0 ]; then ${first}; else until [ -e up ]; do sleep 0.1; done; exit 3; fi`;
    const run = await site.json(`submit ${site.experiment(script)} --profile pair:4 --wait`, {}, 1);
    expect(run).toMatchObject({ state: 'failed', exit_code: 3, reason: 'Rank 1 exited with code 3.' });
    expect(linesOf(await site.log(run.run_id), 0)).toEqual(['saved']);
    expect(sleep.count()).toBe(0);
  });

  test('each pool has nodes of its own shape', async () => {
    const script = 'echo $TUNEPLANE_CLUSTER_POOL $TUNEPLANE_CLUSTER_GPUS_PER_NODE $CUDA_VISIBLE_DEVICES';
    const run = await site.run(`submit ${site.experiment(script)} --profile train=pair:2 --profile rollout=pair:1`);
    expect([0, 1].flatMap((rank) => linesOf(run.log, rank))).toEqual([
      expect.stringMatching(/^train 2 \d,\d$/),
      expect.stringMatching(/^rollout 1 \d$/),
    ]);
  });
}
