import type { V1PodStatus } from '@kubernetes/client-node';
import { expect, test } from 'vitest';
import { identityOf } from '../image.ts';
import { WARDEN_GONE } from '../scripts/relay.ts';
import { endingOf } from './status.ts';

const evicted = (message: string) => ({ phase: 'Failed', reason: 'Evicted', message });
const ended = (relayCode: number, reason: string) =>
  ({
    phase: 'Failed',
    containerStatuses: [
      { name: 'workspace', state: { terminated: { exitCode: 137, reason } } },
      { name: 'relay', state: { terminated: { exitCode: relayCode } } },
    ],
  }) as V1PodStatus;

test.for([
  [evicted('Container workspace exceeded its local ephemeral storage limit "4Gi". '), 'disk'],
  [evicted('The node was low on resource: ephemeral-storage. '), 'outage'],
  [ended(WARDEN_GONE, 'OOMKilled'), 'memory'],
  [ended(137, 'OOMKilled'), 'outage'],
  [{ phase: 'Running' }, undefined],
] as const)("a pod's end is the policy's doing only if it passed its own limit: %j", ([status, cause]) => {
  expect(endingOf({ status })?.cause).toBe(cause);
});

test("later pods ask for an image by its digest, if that is its registry's", () => {
  const digest = `sha256:${'a'.repeat(64)}`;
  const pinned = `docker.io/library/python@${digest}`;
  expect(identityOf('python:3.12-slim', pinned)).toEqual({ digest, pinned });
  expect(identityOf('localhost:5000/app:1', `docker.io/library/import-2026-01-01@${digest}`)).toEqual({ digest });
});
