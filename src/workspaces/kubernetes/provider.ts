import { mkdir, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { KubernetesClient } from '../../executors/kubernetes/client.ts';
import { removeTree } from '../../files/trees.ts';
import type { ImagePlan, PreparedImage, Provider, ProviderSite } from '../provider.ts';
import { workdirOf } from '../setup.ts';
import { PodContainer } from './container.ts';
import { layerOfFolder } from './files/host-folder.ts';
import { type Layer, NO_LAYER } from './files/layer.ts';
import { type BaseImage, inspectImage } from './image.ts';
import { DOCKERFILE_OBJECTION, imageObjection } from './objection.ts';
import { Originals } from './originals.ts';
import { Cluster } from './pods/cluster.ts';
import type { PodSettings } from './settings.ts';
import { layerAfterSetup } from './setup.ts';

export async function startPodProvider(settings: PodSettings, given: ProviderSite): Promise<Provider> {
  const client = new KubernetesClient(given.credential ? { text: given.credential } : settings);
  const cluster = new Cluster(client, settings, given.tag, given.onNotice);
  await cluster.watch().catch((error) => {
    throw unavailable(`${messageOf(error)} Check "workspaces" in server.yaml.`, error);
  });
  await mkdir(given.scratchDir, { recursive: true });
  const site = { ...given, scratchDir: await mkdtemp(join(given.scratchDir, 'pods-')) };
  const bases = new Map<string, Promise<BaseImage>>();

  async function prepare({ source = { name: site.defaultImage }, ...plan }: ImagePlan): Promise<PreparedImage> {
    if (!('name' in source)) throw unavailable(DOCKERFILE_OBJECTION);
    const objection = imageObjection(source.name);
    if (objection) throw unavailable(objection);
    if (!bases.has(source.name)) bases.set(source.name, inspectImage(cluster, source.name));
    const base = await (bases.get(source.name) as Promise<BaseImage>);
    const workdir = workdirOf(plan, base);
    const originOf = (layer: Layer) => {
      const image = { base, workdir, layer };
      return { cluster, site, image, originals: new Originals(cluster, image) };
    };
    const withFiles = originOf(plan.files ? await layerOfFolder(plan.files, workdir, site.scratchDir) : NO_LAYER);
    const origin = plan.setup ? originOf(await layerAfterSetup(withFiles, plan.setup)) : withFiles;
    const record = { name: base.name, digest: base.digest };
    return { record, workdir, env: base.env, create: (options) => PodContainer.create(origin, options) };
  }

  return {
    prepare: (plan) =>
      prepare(plan).catch((error) => {
        if (error instanceof TrainplaneError) throw error;
        const name = plan.source && 'name' in plan.source ? plan.source.name : site.defaultImage;
        throw unavailable(
          `The workspace image ${name} cannot be prepared: ${messageOf(error).replace(/\.$/, '')}.`,
          error,
        );
      }),
    close: () => cluster.close().then(() => removeTree(site.scratchDir)),
  };
}

const unavailable = (message: string, cause?: unknown) =>
  new TrainplaneError('sandbox_unavailable', message, { cause });
