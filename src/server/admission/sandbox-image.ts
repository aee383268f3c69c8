import { isAbsolute, join } from 'node:path';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import type { SandboxChoice } from '../../contract/sandbox.ts';
import { EXECUTORS } from '../../executors/catalog/list.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { engineAddress } from '../../executors/catalog/settings.ts';
import { exportedImageFolder } from '../../sandbox/image.ts';
import type { Services } from '../services/services.ts';
import type { Settings } from '../settings/schema.ts';

/** A client gives up on a submission after two minutes. */
const PULL_TIMEOUT_MS = 60_000;

/** Resolves `sandbox_image` to "host" or a path. An OCI image is exported, once for each image id. */
export async function resolveSandboxImage(
  { executors, storageRoot }: Services,
  settings: Settings,
  image: string,
): Promise<string> {
  if (image === 'host' || isAbsolute(image)) return image;
  try {
    const exporter = EXECUTORS.find(({ capabilities }) => capabilities.exportsImages);
    const images = exporter && executors.at(engineAddress(exporter.name, settings.executors)).images;
    if (!images) throw new Error('No executor of this server exports images');
    const id = await images.idOf(image, PULL_TIMEOUT_MS);
    if (!id) throw new Error('It is still being pulled, so submit again in a while');
    return await exportedImageFolder(join(storageRoot, 'sandbox-images'), id, (file) => images.export(id, file));
  } catch (error) {
    throw new TrainplaneError(
      'sandbox_unavailable',
      `TUNEPLANE_SANDBOX_IMAGE names the OCI image ${image}, which Docker or Podman must export. ${messageOf(error).replace(/\.$/, '')}.`,
    );
  }
}

/** Why this job could not use the sandbox. Only the server's own machine can be tried; a cluster's runner tries its own. */
export async function sandboxProblem(
  { machine }: Services,
  settings: Settings,
  choice: SandboxChoice,
  executor: string,
): Promise<string | undefined> {
  if (capabilitiesOf({ executor }).runsOnServer || choice.kind === 'fusion')
    return machine.sandboxProblem(choice, settings);
  return engineAddress(executor, settings.executors).bubblewrap
    ? undefined
    : `It needs executors.${executor}.bubblewrap, which is off.`;
}
