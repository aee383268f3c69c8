import { describe } from 'vitest';
import { dockerForSuite } from '../support/executors/docker.ts';
import { executorContract } from '../support/executors/executor-contract.ts';
import { lacks } from '../support/machine/needs.ts';

describe.skipIf(await lacks('root', 'podman', 'docker', 'network namespaces'))('the Docker executor, on Podman', () => {
  executorContract(dockerForSuite('podman').engine);
});
