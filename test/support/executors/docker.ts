import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { Daemons } from '../daemons/daemons.ts';
import { Deployment } from '../deployment/deployment.ts';
import type { EngineUnderTest } from './executor-contract.ts';
import { buildImages, PLAIN_IMAGE } from './images.ts';

/** A deployment on a real Docker or Podman daemon that has the test images, for one suite. */
export function dockerForSuite(program: 'docker' | 'podman') {
  let daemons: Daemons;
  afterAll(() => daemons?.close());
  const site = Deployment.forSuite();
  const socket = () => join(daemons.dir, 'docker.sock');
  const docker = (words: string) => daemons.run(['/usr/bin/docker', `--host=unix://${socket()}`, ...words.split(' ')]);
  const cpu = { executor: 'docker', image: PLAIN_IMAGE };
  const profiles = {
    cpu,
    small: { ...cpu, memory: '200M', cpus: 0.5, mounts: ['/usr/share/misc'] },
    pair: { ...cpu, gpus_per_node: 2, nodes: 2, emulated: true },
    gpu: { ...cpu, gpus_per_node: 2, devices: [4, 5] },
    leaky: { ...cpu, mounts: [site.dir] },
    here: {},
  };
  const configure = (settings: object = {}, engine: object = {}) => {
    const executors = { docker: { socket: socket(), poll_interval: 0.2, ...engine } };
    site.configure({ host: '0.0.0.0', port: 8470, executors, profiles, stop_grace: 3, ...settings });
  };
  beforeAll(async () => {
    daemons = new Daemons(await site.goOffline(), program);
    await daemons.until(() => docker('version'));
    await docker(`load --input ${buildImages(daemons.dir)}`);
    configure();
  });
  const engine: EngineUnderTest = {
    site,
    isolation: 'container',
    cancel: (runId) => docker(`stop trainplane-${runId}-0`),
    killRunner: (runId) => docker(`kill trainplane-${runId}-runner`),
    leftovers: (runId) => docker(`ps --all --quiet --filter label=trainplane.run=${runId}`),
  };
  return { site, socket, docker, configure, engine };
}
