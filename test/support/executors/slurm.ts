import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { Daemons } from '../daemons/daemons.ts';
import { Deployment } from '../deployment/deployment.ts';

const PAIR = { executor: 'slurm', series: 'h200', gpus_per_node: 2, nodes: 2, gres: 'gpu:h200', cpus: 4, memory: '2G' };

/** A deployment on a real Slurm of two nodes, for one suite. Its profiles are `cpu`, `pair` and those given. */
export function slurmForSuite(profiles: object = {}) {
  let daemons: Daemons | undefined;
  afterAll(() => daemons?.close());
  const site = Deployment.forSuite();
  const conf = () => join(daemons?.dir ?? '', 'slurm.conf');
  const slurm = async (...command: string[]) => (await daemons?.run(command, { env: { SLURM_CONF: conf() } })) ?? '';
  const configure = (settings: object = {}, engine: object = {}) =>
    site.configure({
      executors: { slurm: { conf: conf(), poll_interval: 0.3, ...engine } },
      profiles: { cpu: { executor: 'slurm' }, pair: { ...PAIR, partition: 'main', account: 'lab' }, ...profiles },
      stop_grace: 3,
      ...settings,
    });
  beforeAll(async () => {
    daemons = new Daemons(await site.goOffline(), 'slurm');
    await daemons.until(async () => (await slurm('sinfo', '-h', '-p', 'main', '-t', 'idle', '-o', '%D')) === '2');
    configure();
  });
  return { site, conf, slurm, configure };
}
