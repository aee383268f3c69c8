import { randomBytes } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { sandboxUnavailable } from '../../contract/sandbox.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import type { RubricScorer } from '../../environments/site.ts';
import type { EnvironmentSite } from '../../episode-server/load.ts';
import { homeLayout } from '../../installation/home.ts';
import { readLiveAddress } from '../../isolation/server-address.ts';
import { probeSandbox, startSandbox } from '../../sandbox/index.ts';
import { providerOf } from '../../sandbox/provider.ts';
import { DEFAULT_CHOICE } from '../../workspaces/catalog.ts';
import { connect, currentLogin } from '../connection/connection.ts';
import { warn } from '../output/result.ts';

type Access = Pick<EnvironmentSite, 'rubricScorer' | 'verifierToken' | 'sandbox' | 'workspaces'> & {
  close(): Promise<void>;
};

/** With no run to be given them, `tp env serve` takes the judge from the author's login, and the rest from their shell. */
export async function authorsAccess(site: EnvironmentSite, workDir: string): Promise<Access> {
  const { rubric, service } = traitsOf(site.serving).needs;
  return {
    rubricScorer: site.rubricScorer ?? (rubric === undefined ? undefined : await scorerOf(rubric)),
    verifierToken: service?.secret && secretFromShell(service.secret),
    ...(await sandboxAccess(site, workDir)),
  };
}

/** The judge of the author's login, or why there is none. It never starts the embedded server. */
export async function scorerAtHand(rubric: string): Promise<RubricScorer | string> {
  if (!currentLogin().server && !readLiveAddress(homeLayout().address))
    return 'A rubric needs a judge. Run "tp login" or "tp server start" for a server that has one, and check again.';
  return scorerOf(rubric).catch((error) => `The rubric ${rubric} cannot be tried. ${messageOf(error)}`);
}

async function scorerOf(rubric: string): Promise<RubricScorer> {
  const { api, endpoint } = await connect();
  const { ref } = await api.artifact('rubric', rubric);
  return { url: `${endpoint().url}/api/rubrics/score`, token: endpoint().token, rubric: ref };
}

function secretFromShell(name: string): string {
  const secret = process.env[name];
  if (secret) return secret;
  throw new TrainplaneError('not_found', `Stored secrets never leave the server. To serve this here, export ${name}.`);
}

async function sandboxAccess({ serving, confinement }: EnvironmentSite, workDir: string): Promise<Access> {
  const image = process.env.TUNEPLANE_SANDBOX_IMAGE || process.env.FORGE_SANDBOX_IMAGE;
  if (!image && serving.sandbox_required)
    throw sandboxUnavailable(serving.name, 'Export TUNEPLANE_SANDBOX_IMAGE=host to use it here.');
  if (!image) return { close: async () => {} };

  const concurrency = availableParallelism();
  const provider = providerOf({ kind: 'bubblewrap', image, concurrency }, confinement, homeLayout().sandboxImages);
  const problem = await probeSandbox(provider);
  if (problem) throw new TrainplaneError('sandbox_unavailable', `TUNEPLANE_SANDBOX_IMAGE is set. ${problem}`);
  const token = randomBytes(24).toString('hex');
  const onFault = (message: string) => warn([`the sandbox failed: ${message}`]);
  const server = await startSandbox({ provider, token, concurrency, scratchDir: join(workDir, 'sandbox'), onFault });
  const workspaces = { provider: DEFAULT_CHOICE, default_image: image, cacheDir: homeLayout().sandboxImages };
  return { sandbox: { endpoint: server.endpoint, token }, workspaces, close: () => server.close() };
}
