// What the pods of one prepared image have in common.
import { GIB, MIB } from '../../contract/limits.ts';
import { shellQuote } from '../../text/shell.ts';
import { DEFAULT_VARIABLES } from '../setup.ts';
import { applyLayer } from './files/apply.ts';
import { type Layer, sizeOf } from './files/layer.ts';
import type { Cluster } from './pods/cluster.ts';
import type { PodOptions } from './pods/manifest.ts';
import { Pod } from './pods/pod.ts';
import { outputOf, run, TaskFailed } from './pods/run.ts';

/** For a pod that only answers our own questions. */
export const SMALL_POD: PodOptions = {
  limits: { memory_bytes: 128 * MIB, disk_bytes: GIB, processes: 64 },
  hasNetwork: false,
};

/** Kubernetes adds these to every container, or the manifest does. */
const NOT_THE_IMAGES = /^(KUBERNETES_(SERVICE_|PORT).*|NVIDIA_VISIBLE_DEVICES|HOSTNAME)$/;

export interface BaseImage {
  name: string;
  digest: string;
  /** The name with its digest, where a registry can serve that. */
  pinned?: string;
  env: Record<string, string>;
  workdir?: string;
}

export interface PodImage {
  base: BaseImage;
  workdir: string;
  /** What `files` and `setup` add. */
  layer: Layer;
}

/** Learns what a name stands for now, from a pod of it. */
export async function inspectImage(cluster: Cluster, name: string): Promise<BaseImage> {
  const pod = await Pod.open(cluster, { ...SMALL_POD, image: name, layerBytes: 0 });
  try {
    const printed = await outputOf(pod, { script: `printf '%s\\0' "$image_folder"; cat /proc/1/environ` }, MIB);
    const [folder, ...variables] = printed.toString().split('\0').filter(Boolean);
    const own = variables
      .map((variable) => variable.split(/=(.*)/s, 2))
      .filter(([variable = '']) => !NOT_THE_IMAGES.test(variable));
    const env = { ...DEFAULT_VARIABLES, ...Object.fromEntries(own) };
    // The runtime gives "/" to a root that /etc/passwd does not list.
    if (env.HOME === '/') env.HOME = DEFAULT_VARIABLES.HOME;
    await run(pod, { script: `${bashWith(env)} -c :`, isLimited: true, timeoutMs: 60_000 }).catch((error) => {
      if (!(error instanceof TaskFailed)) throw error;
      throw new Error(
        `its bash does not start, and a workspace needs one. Add bash to the image. As it is, ${error.message}`,
      );
    });
    return { name, ...identityOf(name, pod.imageId), env, workdir: folder === '/' ? undefined : folder };
  } finally {
    await pod.close();
  }
}

/** A pod with the image's layer in place. `extraBytes` will be put in after that. */
export async function openPod(cluster: Cluster, image: PodImage, options: PodOptions, extraBytes = 0) {
  const { base, layer } = image;
  const layerBytes = sizeOf(layer) + extraBytes;
  const pod = await Pod.open(cluster, { ...options, image: base.pinned ?? base.name, layerBytes });
  return orClosed(pod, async () => {
    const { digest } = identityOf(base.name, pod.imageId);
    if (!base.pinned && digest !== base.digest)
      throw new Error(
        `${base.name} was ${base.digest} when the run began, and a node now has ${digest}. Give every node the same image`,
      );
    await applyLayer(pod, layer);
  });
}

/** Gives the pod once `prepare` has worked on it, and closes it if that fails. */
export async function orClosed(pod: Pod, prepare: () => Promise<void>): Promise<Pod> {
  try {
    await prepare();
    return pod;
  } catch (error) {
    await pod.close();
    throw error;
  }
}

/** The command of the image's own bash, with none of the warden's variables. */
export function bashWith(env: Record<string, string>): string {
  const variables = Object.entries(env).map(([name, value]) => shellQuote(`${name}=${value}`));
  return `env -i ${variables.join(' ')} bash --noprofile --norc`;
}

/** An image that was loaded onto the nodes by hand has an id too, but no registry knows it by that. */
export function identityOf(name: string, imageId: string): Pick<BaseImage, 'digest' | 'pinned'> {
  const [, served = '', digest] = /^(?:.*:\/\/)?(?:(.*)@)?(sha256:[\da-f]{64})$/.exec(imageId) ?? [];
  if (!digest) throw new Error(`the kubelet gives "${imageId}" as the id of ${name}, which is not a digest`);
  const repository = name.replace(/@.*/, '').replace(/:[^/]*$/, '');
  return `/${served}`.endsWith(`/${repository}`) ? { digest, pinned: `${served}@${digest}` } : { digest };
}
