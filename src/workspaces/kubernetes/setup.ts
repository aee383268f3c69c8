import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildOnceFor } from '../../files/cache-use.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import { runSetup, SETUP_LIMITS } from '../setup.ts';
import { type Origin, PodContainer } from './container.ts';
import { digestOfLayer } from './files/host-folder.ts';
import { type Layer, NO_LAYER } from './files/layer.ts';

/** Few nodes have room for all that a setup may use, and few setups use it. */
const SETUP_POD = { limits: SETUP_LIMITS, hasNetwork: true, reserve: 1 / 16 };

/** The image's layer once `command` has run on it. That happens once, and the result is kept for later runs. */
export async function layerAfterSetup(origin: Origin, command: string): Promise<Layer> {
  const { site, image } = origin;
  const key = digestOf(JSON.stringify([image.base.digest, image.workdir, await digestOfLayer(image.layer), command]));
  const dir = await buildOnceFor(site.usedBy, join(site.cacheDir, 'pod-layers', hexOf(key)), async (draft) => {
    site.onNotice('workspace: running setup');
    const bare = { ...origin, image: { ...image, layer: NO_LAYER } };
    const container = await PodContainer.create(bare, SETUP_POD, image.layer);
    try {
      await runSetup(container, image.workdir, command, {});
      await writeFile(join(draft, 'layer.json'), JSON.stringify(await container.saveLayer(join(draft, 'content'))));
    } finally {
      await container.close();
    }
  });
  const layer: Layer = JSON.parse(await readFile(join(dir, 'layer.json'), 'utf8'));
  for (const { source } of layer.entries) if (source) source.file = join(dir, 'content');
  return layer;
}
