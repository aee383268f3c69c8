// The rules about what an environment needs of the deployment in order to be scored.

import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, Pinned, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { remoteEnvironments, servedEnvironments } from '../../contract/run-environment.ts';
import { type SandboxChoice, sandboxUnavailable } from '../../contract/sandbox.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { storedSecretsOf } from '../accounts/secrets.ts';
import { requireOwner } from '../accounts/users.ts';
import type { Db } from '../db/tables.ts';
import { requireJudge } from '../judge/use.ts';
import { pin, resolveArtifact } from '../registry/artifacts.ts';
import { currentOwner } from '../registry/former-names.ts';
import type { Services } from '../services/services.ts';
import { isHostAllowed } from '../settings/allowed-hosts.ts';
import type { Settings } from '../settings/schema.ts';
import { resolveSandboxImage, sandboxProblem } from './sandbox-image.ts';

/** As the environment's owner sees it, so that sharing an environment is enough to let others train on it. */
export async function pinRubric(db: Db, { owner, serving }: Omit<ServedEnvironment, 'rubric'>): Promise<Pinned | null> {
  const { rubric } = traitsOf(serving).needs;
  return rubric ? pin(await resolveArtifact(db, owner, 'rubric', rubric), 'source') : null;
}

export async function requireVerifierAvailable(services: Services, settings: Settings, spec: JobSpec): Promise<void> {
  for (const remote of remoteEnvironments(spec))
    requireHostAllowed(settings, remote.url, `${formatReference(remote)} is served`);
  for (const environment of servedEnvironments(spec)) {
    if (spec.rescores) requireScoresStoredRollouts(environment);
    await requireVerifierOf(services, settings, environment);
  }
}

function requireScoresStoredRollouts(environment: ServedEnvironment): void {
  if (traitsOf(environment.serving).scoresStoredRollouts) return;
  throw new TrainplaneError(
    'invalid_input',
    `${formatReference(environment)} scores an episode only as it is played, so stored rollouts cannot be scored again. Run "tp eval" instead.`,
  );
}

async function requireVerifierOf(
  services: Services,
  settings: Settings,
  environment: ServedEnvironment,
): Promise<void> {
  const { rubric, service } = traitsOf(environment.serving).needs;
  const ref = formatReference(environment);
  if (rubric) requireJudge(settings, `${ref} is scored by a rubric, which`);
  if (!service) return;
  requireHostAllowed(settings, service.url, `${ref} is scored by a service`);
  await verifierTokenOf(services, environment);
}

function requireHostAllowed(settings: Settings, url: string, subject: string): void {
  if (isHostAllowed(url, settings.allowed_hosts)) return;
  throw new TrainplaneError(
    'host_not_allowed',
    `${subject} at ${new URL(url).host}, which this deployment does not allow. Ask an administrator to add it to allowed_hosts in server.yaml.`,
  );
}

/** The secret is the environment owner's, and only the episode server gets it. */
export async function verifierTokenOf(
  services: Services,
  environment: ServedEnvironment,
): Promise<{ owner: string; token: string } | undefined> {
  const secret = traitsOf(environment.serving).needs.service?.secret;
  if (!secret) return undefined;
  const { name: owner, kind, disabled } = await requireOwner(services.db, await currentOwner(services.db, environment));
  const needs = `The verifier of ${formatReference(environment)} needs ${owner}'s secret ${secret}.`;
  if (disabled) {
    throw new TrainplaneError(
      'forbidden',
      `${needs} ${owner} is disabled, so it is no longer used. An administrator can give the environment a new owner with "tp admin transfer".`,
    );
  }
  const token = (await storedSecretsOf(services, { user: owner, secrets: [secret] })).get(secret);
  if (token) return { owner, token };
  const advice =
    kind === 'group'
      ? `A member can store it with "tp secret set ${secret} --owner ${owner}".`
      : `${owner} can store it with "tp secret set".`;
  throw new TrainplaneError('not_found', `${needs} ${advice}`);
}

/** A provider that is set and does not work refuses every job, since each is promised the sandbox variables. */
export async function admitSandbox(
  services: Services,
  settings: Settings,
  { environments, resources }: Pick<JobSpec, 'environments' | 'resources'>,
): Promise<SandboxChoice | null> {
  const { sandbox_image: image, sandbox_fusion_url: url, sandbox_concurrency: concurrency } = settings;
  if (image && url) {
    throw new TrainplaneError(
      'settings_invalid',
      'Both sandbox_image and sandbox_fusion_url are set. Ask an administrator to keep one.',
    );
  }
  const choice: SandboxChoice | null = image
    ? { kind: 'bubblewrap', image: await resolveSandboxImage(services, settings, image), concurrency }
    : url
      ? { kind: 'fusion', url, concurrency }
      : null;
  const needsOne = servedEnvironments({ environments }).find(({ serving }) => serving.sandbox_required);
  if (!choice && needsOne) throw sandboxUnavailable(formatReference(needsOne));
  const needsOurs = servedEnvironments({ environments }).find(({ serving }) => traitsOf(serving).needs.localSandbox);
  if (needsOurs && choice?.kind === 'fusion')
    throw new TrainplaneError(
      'sandbox_unavailable',
      `${formatReference(needsOurs)} executes the policy's code among its own packages, which an external Sandbox Fusion ` +
        'server does not have. Ask an administrator to set TUNEPLANE_SANDBOX_IMAGE in place of TUNEPLANE_SANDBOX_FUSION_URL.',
    );
  const problem = choice && (await sandboxProblem(services, settings, choice, resources.executor));
  if (!problem) return choice;
  const setting = image ? 'TUNEPLANE_SANDBOX_IMAGE' : 'TUNEPLANE_SANDBOX_FUSION_URL';
  throw new TrainplaneError(
    'sandbox_unavailable',
    `${setting} is set. ${problem} Ask an administrator to fix or unset it.`,
  );
}
