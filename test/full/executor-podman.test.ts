import { describe } from 'vitest';
import { dockerForSuite } from '../support/docker.ts';
import { executorContract } from '../support/executor-contract.ts';
import { lacks } from '../support/needs.ts';

describe.skipIf(await lacks('root', 'podman', 'docker', 'network namespaces'))('the Docker executor, on Podman', () => {
  executorContract(dockerForSuite('podman').engine);
});
