// A run's episode server may be on any machine, so it is handed a kubeconfig that refers to no file and no program.
import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { errnoOf, messageOf, TrainplaneError } from '../../contract/errors.ts';
import { loadKubeconfig } from '../../executors/kubernetes/client.ts';
import { isShownToAll } from '../../isolation/mounts.ts';
import type { PodSettings } from './settings.ts';

/** A run cannot be given a new token. */
const LEAST_TOKEN_LIFE_MS = 24 * 3_600_000;
const EXPOSED = "in a system folder, which jobs and plugins can read. Move it to the server's home.";
const REMEDY = "Give it a service account's long-lived token, as docs/workspace-pods.md shows.";

/** Only the chosen context is handed over, whatever else the file holds. */
export async function portableKubeconfig(settings: PodSettings): Promise<{ text: string; server: string }> {
  const refuse = (problem: string) =>
    new TrainplaneError('sandbox_unavailable', `workspaces.kubeconfig (${settings.kubeconfig}) ${problem}`);
  // Whoever submits a job is told this, and a parser's later lines quote the file.
  const unreadable = (error: unknown) =>
    Promise.reject(refuse(`cannot be read (${errnoOf(error) ?? messageOf(error).split('\n')[0]}). Fix the file.`));
  if (isShownToAll(settings.kubeconfig)) throw refuse(`lies ${EXPOSED}`);
  const config = await loadKubeconfig(settings).catch(unreadable);
  const [cluster, user] = [config.getCurrentCluster(), config.getCurrentUser()];
  if (!cluster || !user)
    throw refuse(`has no context "${config.getCurrentContext()}" with a cluster and a user. Set workspaces.context.`);
  if (user.exec || user.authProvider) throw refuse(`signs in through a plugin, which a run cannot be given. ${REMEDY}`);
  const tokenFiles = await tokenFilesOf(settings.kubeconfig, user.name).catch(unreadable);
  const exposed = [user.keyFile, ...tokenFiles].find((file) => file && isShownToAll(file));
  if (exposed) throw refuse(`names ${exposed}, a secret ${EXPOSED}`);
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

/** The library reads the token, and forgets where it was. */
async function tokenFilesOf(kubeconfig: string, userName: string): Promise<(string | undefined)[]> {
  const text = await readFile(kubeconfig, 'utf8');
  const users: { name: string; user?: Record<string, string> }[] = parse(text, {
    merge: true,
    logLevel: 'error',
  }).users;
  const user = users.find(({ name }) => name === userName)?.user;
  return [user?.['token-file'], user?.tokenFile];
}

function expiryOf(token: string): number {
  try {
    return 1000 * (JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()).exp ?? Infinity);
  } catch {
    return Infinity;
  }
}
