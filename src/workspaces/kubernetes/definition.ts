import { KubernetesClient } from '../../executors/kubernetes/client.ts';
import type { ProviderDefinition } from '../provider.ts';
import { portableKubeconfig } from './credential.ts';
import { objectionTo } from './objection.ts';
import { TAG_LABEL } from './pods/manifest.ts';
import { startPodProvider } from './provider.ts';
import type { PodSettings } from './settings.ts';

export const kubernetes: ProviderDefinition<PodSettings> = {
  objection: objectionTo,
  credentialOf: async (settings) => (await portableKubeconfig(settings)).text,
  async sweep(settings, tag) {
    const pods = { namespace: settings.namespace, labelSelector: `${TAG_LABEL}=${tag}` };
    await new KubernetesClient(settings).call(({ core }) => core.deleteCollectionNamespacedPod(pods));
  },
  start: startPodProvider,
};
