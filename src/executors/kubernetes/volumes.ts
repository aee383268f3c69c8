import { relative } from 'node:path';
import type { V1Volume, V1VolumeMount } from '@kubernetes/client-node';
import type { Mount } from '../../contract/isolation.ts';
import { isWithin } from '../../files/paths.ts';

/** What lies in the storage root comes from its claim, or with none from the node's own path, as all else does. */
export function volumesFor(mounts: Mount[], storageRoot: string, claim: string | undefined) {
  const storage = claim
    ? { persistentVolumeClaim: { claimName: claim } }
    : { hostPath: { path: storageRoot, type: 'Directory' } };
  const volumes: V1Volume[] = [{ name: 'storage', ...storage }];
  const volumeMounts = mounts.map(({ source, target = source, access }, index): V1VolumeMount => {
    const place = { mountPath: target, readOnly: access === 'read' };
    if (isWithin(source, storageRoot)) return { ...place, name: 'storage', subPath: relative(storageRoot, source) };
    volumes.push({ name: `host-${index}`, hostPath: { path: source } });
    return { ...place, name: `host-${index}` };
  });
  return { volumes, volumeMounts };
}
