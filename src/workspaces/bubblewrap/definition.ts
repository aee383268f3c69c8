import { isAbsolute, join } from 'node:path';
import * as z from 'zod';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { absolutePath } from '../../formats/setting-values.ts';
import type { ProviderDefinition, ProviderSite } from '../provider.ts';
import { findSlirp } from './network.ts';
import { removeRunFolders } from './run-folders.ts';

export const bubblewrapSettings = z.strictObject({ kind: z.literal('bubblewrap'), dir: absolutePath.optional() });

type Choice = z.output<typeof bubblewrapSettings>;

/** Only a trial that passed is remembered, so mending the machine needs no restart. */
const passed = new Set<string>();

/** Workspaces on the machine of the run's episode server. */
export const bubblewrap: ProviderDefinition<Choice> = {
  async objection(choice, { images, hasDockerfiles, hasNetwork }, { isOnServer, isInContainer, trialSite }) {
    const problem = trialSite && (await tryHere(choice, trialSite).then(() => undefined, messageOf));
    if (problem)
      return `${problem} An administrator can check the machine against docs/workspaces.md, or set "workspaces.dir" to a folder on a local disk.`;
    if (hasNetwork && isOnServer && !findSlirp())
      return 'A workspace with a network needs slirp4netns. Ask an administrator to install it.';
    const pulled = images.find((image) => image !== 'host' && !isAbsolute(image));
    if (!pulled && !hasDockerfiles) return undefined;
    const need = `${hasDockerfiles ? 'Building a Dockerfile' : `The image ${pulled}`} takes Docker, Podman or Buildah`;
    if (isInContainer)
      return `${need}, and this profile's runner is itself in a container. Choose another profile, name a folder or a tar, or ask an administrator for workspaces on Kubernetes.`;
    if (!isOnServer || (await (await import('../images/index.ts')).findBuilder())) return undefined;
    return `${need}, and none of them works here. Ask an administrator to install one.`;
  },

  async sweep({ dir }, tag) {
    if (dir) await removeRunFolders(join(dir, 'runs'), tag);
  },

  async start({ dir }, site) {
    if (!site.confinement)
      throw new TrainplaneError(
        'sandbox_unavailable',
        'Workspaces need bubblewrap, which does not work here. Install it.',
      );
    const { BubblewrapProvider } = await import('./provider.ts');
    const folders = dir && { scratchDir: join(dir, 'runs'), cacheDir: join(dir, 'images') };
    const hidden = [...site.confinement.hidden, ...(dir ? [dir] : [])];
    return BubblewrapProvider.start({ ...site, ...folders }, { ...site.confinement, hidden });
  },
};

/** Not every kernel and file system can hold an overlay that an ordinary user writes to. */
async function tryHere(choice: Choice, site: ProviderSite): Promise<void> {
  const key = JSON.stringify([choice, site]);
  if (passed.has(key)) return;
  const [{ tryImage }, { SETUP_LIMITS: limits }] = [await import('../trial.ts'), await import('../setup.ts')];
  const provider = await bubblewrap.start(choice, site);
  try {
    await tryImage(await provider.prepare({ source: { name: 'host' } }), { limits, network: 'none' });
    passed.add(key);
  } finally {
    await provider.close();
  }
}
