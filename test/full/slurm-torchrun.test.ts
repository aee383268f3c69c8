import { describe, expect, test } from 'vitest';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { slurmForSuite } from '../support/executors/slurm.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

const TORCHRUN = `torchrun --nnodes $TUNEPLANE_CLUSTER_NUM_NODES --nproc-per-node $TUNEPLANE_CLUSTER_GPUS_PER_NODE \
  --node-rank $TUNEPLANE_CLUSTER_NODE_RANK \
  --master-addr $TUNEPLANE_CLUSTER_MASTER_ADDR --master-port $TUNEPLANE_CLUSTER_MASTER_PORT all_reduce.py`;

const ALL_REDUCE = `import torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor([10 ** dist.get_rank()])
dist.all_reduce(total)
print(f"process {dist.get_rank()} of {dist.get_world_size()} has {total.item()}\\n", end="")
dist.destroy_process_group()
`;

describe.skipIf(await lacks('root', 'slurm', 'network namespaces', 'bubblewrap'))('two Slurm nodes', () => {
  const { site } = slurmForSuite();

  test("torchrun all-reduces across them on CPU, from the contract's variables alone", async () => {
    const env = await virtualEnvironment(...TRL.runtime.requirements);
    const experiment = site.experiment(TORCHRUN, { 'all_reduce.py': ALL_REDUCE });
    const { log } = await site.run(`submit ${experiment} --profile pair:4`, { env });
    expect(log.match(/^.* has \d+$/gm)?.sort()).toEqual([
      '[rank 0] process 0 of 4 has 1111',
      '[rank 0] process 1 of 4 has 1111',
      '[rank 1] process 2 of 4 has 1111',
      '[rank 1] process 3 of 4 has 1111',
    ]);
  });
});
