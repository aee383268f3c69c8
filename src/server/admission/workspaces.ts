import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import type { Needs } from '../../environments/traits.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { definitionOf } from '../../workspaces/catalog.ts';
import type { Runner } from '../../workspaces/provider.ts';
import type { Services } from '../services/services.ts';
import { isImageAllowed } from '../settings/allowed-images.ts';
import type { Settings } from '../settings/schema.ts';

const NAMED_IMAGES = 3;

/** Undefined for a job that has no workspaces. */
export async function admitWorkspaces(
  services: Services,
  settings: Settings,
  job: Pick<JobSpec, 'environments' | 'resources'>,
): Promise<JobSpec['workspaces']> {
  let admitted: JobSpec['workspaces'];
  for (const environment of servedEnvironments(job)) {
    const { workspace } = traitsOf(environment.serving).needs;
    if (workspace)
      admitted = await admitOne(settings, await runnerOf(services, settings, job.resources), environment, workspace);
  }
  return admitted;
}

/** Why the provider would refuse even the plainest workspace of a job with these resources. */
export async function providerObjection(
  services: Services,
  settings: Settings,
  resources: JobSpec['resources'],
): Promise<string | undefined> {
  const demand = { images: [], hasDockerfiles: false, hasSetup: false, hasNetwork: false };
  const runner = await runnerOf(services, settings, resources);
  return definitionOf(settings.workspaces).objection(settings.workspaces, demand, runner);
}

async function admitOne(
  settings: Settings,
  runner: Runner,
  environment: ServedEnvironment,
  { network, hasSetup }: NonNullable<Needs['workspace']>,
): Promise<JobSpec['workspaces']> {
  const { sandbox_image: ownImage, sandbox_fusion_url: fusion, workspaces: provider } = settings;
  const refuse = (problem: string) =>
    new TrainplaneError('sandbox_unavailable', `${formatReference(environment)} ${problem}`);
  if (!ownImage) {
    const lack = fusion ? 'an external Sandbox Fusion server cannot keep one' : 'there is no sandbox';
    throw refuse(
      `has a workspace, which implies sandbox.required, and ${lack}. Ask an administrator to set TUNEPLANE_SANDBOX_IMAGE${fusion ? ' in place of TUNEPLANE_SANDBOX_FUSION_URL' : ''}.`,
    );
  }
  if (network !== 'none' && !settings.workspace_network)
    throw refuse(
      'asks for a network in its workspaces, which this deployment does not allow. Ask an administrator for ' +
        '"workspace_network: true" in server.yaml, or fetch what it needs in "workspace.setup".',
    );
  const { names = [], isBuilt = false, usesDefault } = environment.images ?? {};
  const barred = names.filter((name) => name !== ownImage && !isImageAllowed(name, settings.allowed_images));
  if (barred.length > 0) {
    const more = barred.length > NAMED_IMAGES ? ` and ${barred.length - NAMED_IMAGES} more` : '';
    throw refuse(
      `uses images that this deployment does not allow: ${barred.slice(0, NAMED_IMAGES).join(', ')}${more}. Ask an administrator to add them to allowed_images in server.yaml.`,
    );
  }
  const images = usesDefault ? [...names, ownImage] : names;
  const demand = { images, hasDockerfiles: isBuilt, hasSetup, hasNetwork: network !== 'none' };
  const objection = await definitionOf(provider).objection(provider, demand, runner);
  if (objection) throw refuse(`cannot have its workspaces. ${objection}`);
  return { provider, default_image: ownImage };
}

async function runnerOf(
  { home, machine }: Services,
  settings: Settings,
  resources: JobSpec['resources'],
): Promise<Runner> {
  const { runsOnServer: isOnServer, usesContainers: isInContainer } = capabilitiesOf(resources);
  if (!isOnServer) return { isOnServer, isInContainer };
  const { confinement } = await machine.confinement(settings);
  const folders = { scratchDir: join(home.state, 'workspace-trials'), cacheDir: home.sandboxImages };
  return {
    isOnServer,
    isInContainer,
    trialSite: { ...folders, confinement, defaultImage: 'host', tag: 'trial', onNotice: () => {} },
  };
}
