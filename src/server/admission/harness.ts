import { TrainplaneError } from '../../contract/errors.ts';
import { harnessPath } from '../../contract/harness.ts';
import type { Harness } from '../../contract/job-spec.ts';
import type { Manifest } from '../../contract/manifest.ts';
import { formatReference } from '../../contract/reference.ts';
import type { ArtifactRow, Db } from '../db/tables.ts';
import { artifactView, pin, resolveArtifact } from '../registry/artifacts.ts';
import { pluginManifestSchema } from '../registry/plugin-manifest.ts';

/** A published harness resolves as the environment's owner sees it, so that sharing the environment is enough. */
export async function admitHarness(
  db: Db,
  environment: ArtifactRow,
  { protocol, harness }: Manifest & { harness?: string },
): Promise<Harness | undefined> {
  if (protocol !== 'nemo-gym') return undefined;
  const label = formatReference(environment);
  if (!harness) {
    throw new TrainplaneError(
      'harness_required',
      `${label} uses the protocol "nemo-gym" and declares no harness, the loop that Gym runs for each rollout. ` +
        'Add "harness:" with a published plugin or a path under plugin/ to its environment.yaml, and push a new version.',
    );
  }
  const path = harnessPath(harness);
  if (path) return { path };

  const row = await resolveArtifact(db, environment.owner, 'plugin', harness).catch((error) => {
    if (!(error instanceof TrainplaneError && error.code === 'not_found')) throw error;
    // The registry's own advice would tell the submitter what the owner can see.
    throw new TrainplaneError(
      'not_found',
      `The harness of ${label} is the plugin ${harness}, and ${environment.owner} has no such plugin to use. ` +
        `${environment.owner} can publish it with "tp plugin publish", or have it shared with them.`,
    );
  });
  const { kind, entrypoint } = pluginManifestSchema.parse(artifactView(row).manifest);
  if (kind === 'harness') return { plugin: pin(row, 'source'), entrypoint };
  throw new TrainplaneError(
    'harness_required',
    `The harness of ${label} is ${formatReference(row)}, a plugin of the kind "${kind}". ` +
      'Name one whose plugin.yaml says "kind: harness".',
  );
}
