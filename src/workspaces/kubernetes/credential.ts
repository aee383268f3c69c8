// A run's episode server may be on any machine, so it is handed a kubeconfig that refers to no file and no program.
import { readFile } from 'node:fs/promises';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { loadKubeconfig } from '../../executors/kubernetes/client.ts';
import type { PodSettings } from './settings.ts';

/** A run cannot be given a new token. */
const LEAST_TOKEN_LIFE_MS = 24 * 3_600_000;
const REMEDY = "Give it a service account's long-lived token, as docs/workspace-pods.md shows.";

/** Only the chosen context is handed over, whatever else the file holds. */
export async function portableKubeconfig(settings: PodSettings): Promise<{ text: string; server: string }> {
  const refuse = (problem: string) =>
    new TrainplaneError('sandbox_unavailable', `workspaces.kubeconfig (${settings.kubeconfig}) ${problem}`);
  const unreadable = (error: unknown) => Promise.reject(refuse(`cannot be read (${messageOf(error)}). Fix the file.`));
  const config = await loadKubeconfig(settings).catch(unreadable);
  const [cluster, user] = [config.getCurrentCluster(), config.getCurrentUser()];
  if (!cluster || !user)
    throw refuse(`has no context "${config.getCurrentContext()}" with a cluster and a user. Set workspaces.context.`);
  if (user.exec || user.authProvider) throw refuse(`signs in through a plugin, which a run cannot be given. ${REMEDY}`);
  const token = user.token?.trim();
  if (token && expiryOf(token) < Date.now() + LEAST_TOKEN_LIFE_MS)
    throw refuse(`has a token that expires within a day, and a run cannot renew it. ${REMEDY}`);
  const inline = async (data?: string, file?: string) => (file ? readFile(file, 'base64').catch(unreadable) : data);
  config.loadFromClusterAndUser(
    { ...cluster, caFile: undefined, caData: await inline(cluster.caData, cluster.caFile) },
    {
      name: user.name,
      token,
      impersonateUser: user.impersonateUser,
      certData: await inline(user.certData, user.certFile),
      keyData: await inline(user.keyData, user.keyFile),
    },
  );
  return { text: config.exportConfig(), server: cluster.server };
}

function expiryOf(token: string): number {
  try {
    return 1000 * (JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()).exp ?? Infinity);
  } catch {
    return Infinity;
  }
}
