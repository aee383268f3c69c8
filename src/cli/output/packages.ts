import type { Runtime } from '../../contract/runtime.ts';

/** As in "wandb 0.22.1, vllm 0.30.0". It is empty if there are none. */
export function packagesText(packages: Runtime['packages'] = {}): string {
  return Object.entries(packages)
    .map(([name, version]) => `${name} ${version}`)
    .join(', ');
}
