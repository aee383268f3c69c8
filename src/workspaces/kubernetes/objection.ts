import type { V1ResourceAttributes } from '@kubernetes/client-node';
import { messageOf } from '../../contract/errors.ts';
import { KubernetesClient } from '../../executors/kubernetes/client.ts';
import { isImageName } from '../images/names.ts';
import type { Demand, Runner } from '../provider.ts';
import { portableKubeconfig } from './credential.ts';
import { SMALL_POD } from './image.ts';
import { isOverQuota } from './pods/cluster.ts';
import { podManifest } from './pods/manifest.ts';
import type { PodSettings } from './settings.ts';

/** The least that the account must be allowed in the namespace. */
export const WORKSPACE_PERMISSIONS = [
  { resource: 'pods', verbs: ['create', 'get', 'list', 'watch', 'delete', 'deletecollection'] },
  { resource: 'pods/exec', verbs: ['create', 'get'] },
];

export const DOCKERFILE_OBJECTION =
  'Workspaces in Kubernetes cannot build a Dockerfile. Build it, push it to a registry, and name that image in the task.';

export function imageObjection(name: string): string | undefined {
  if (name !== 'host' && isImageName(name)) return undefined;
  return `Workspaces in Kubernetes need an OCI image, and "${name}" is not one. Name an image that the cluster can pull, in workspace.image or in the server's sandbox_image.`;
}

export async function objectionTo(settings: PodSettings, demand: Demand, runner: Runner): Promise<string | undefined> {
  if (demand.hasDockerfiles) return DOCKERFILE_OBJECTION;
  const unfit = demand.images.map(imageObjection).find(Boolean);
  if (unfit) return unfit;
  try {
    const { text, server } = await portableKubeconfig(settings);
    const isLoopback = /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(server).hostname);
    if (isLoopback && (!runner.isOnServer || runner.isInContainer))
      return `workspaces.kubeconfig names the API server ${server}, which this profile's runner cannot reach. Write an address that it can.`;
    const client = new KubernetesClient({ text });
    return (await accountObjection(client, settings)) ?? (await podObjection(client, settings));
  } catch (error) {
    const problem = messageOf(error);
    return problem.startsWith('workspaces.') ? problem : `${problem} Check "workspaces" in server.yaml.`;
  }
}

async function accountObjection(client: KubernetesClient, { namespace }: PodSettings): Promise<string | undefined> {
  if (await client.may({ resource: 'secrets', verb: 'list' }))
    return "The account of workspaces.kubeconfig can read every secret in the cluster, and each run's episode server would be given it. Use an account with only the Role in docs/workspace-pods.md.";
  const denied: string[] = [];
  for (const { resource: name, verbs } of WORKSPACE_PERMISSIONS) {
    const [resource, subresource] = name.split('/');
    const asked: V1ResourceAttributes = { namespace, resource, subresource };
    for (const verb of verbs) if (!(await client.may({ ...asked, verb }))) denied.push(`${verb} ${name}`);
  }
  if (denied.length === 0) return undefined;
  return `In the namespace ${namespace}, the account of workspaces.kubeconfig may not ${denied.join(', ')}. Bind it to the Role in docs/workspace-pods.md.`;
}

/** The cluster's own admission is asked, with a pod that is not stored. */
async function podObjection(client: KubernetesClient, settings: PodSettings): Promise<string | undefined> {
  const { namespace, helper_image: image } = settings;
  const body = podManifest(settings, { ...SMALL_POD, image, layerBytes: 0 }, 'workspace-trial', {});
  try {
    await client.call(({ core }) => core.createNamespacedPod({ namespace, body, dryRun: 'All' }));
    return undefined;
  } catch (error) {
    if (isOverQuota(error)) return undefined;
    return `The namespace ${namespace} does not admit a workspace's pod (${messageOf(error)}). Set it up as docs/workspace-pods.md shows.`;
  }
}
