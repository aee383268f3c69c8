import { randomBytes } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { sandboxUnavailable } from '../../contract/sandbox.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import type { RubricScorer } from '../../environments/site.ts';
import type { EnvironmentSite } from '../../episode-server/load.ts';
import { homeLayout } from '../../installation/home.ts';
import { probeSandbox, startSandbox } from '../../sandbox/index.ts';
import { providerOf } from '../../sandbox/provider.ts';
import { DEFAULT_CHOICE } from '../../workspaces/catalog.ts';
import { connect } from '../connection/connection.ts';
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
    throw sandboxUnavailable(serving.name, 'Export TUNEPLANE_SANDBOX_IMAGE=host to serve it here.');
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
