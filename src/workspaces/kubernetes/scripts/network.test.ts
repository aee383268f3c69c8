import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { kubernetesWorkspaces } from '../settings.ts';
import { NO_NETWORK, outsideOnly } from './network.ts';

const settings = kubernetesWorkspaces.parse({ kind: 'kubernetes', namespace: 'n', kubeconfig: '/absent' });

test.for([
  ['no network', NO_NETWORK],
  ['a network', outsideOnly(settings)],
])('a pod with %s starts only if its devices can be listed', ([, script]) => {
  const statusWith = (ls: string) => spawnSync('sh', ['-ec', `ip() { :; }; ls() { ${ls}; }\n${script}`]).status;
  expect(['echo lo', 'false', ':'].map(statusWith)).toEqual([0, 1, 1]);
});
