// Secrets, and what others shared with the old owner, are not transferred. These warnings say what that will break.
import type { Belongings, Owned } from '../../contract/api/ownership.ts';
import { harnessPath } from '../../contract/harness.ts';
import type { Manifest } from '../../contract/manifest.ts';
import { SPLITS } from '../../contract/operation.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import { placementOf, traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { actsFor } from '../accounts/groups.ts';
import { listSecrets } from '../accounts/secrets.ts';
import { requireOwner } from '../accounts/users.ts';
import type { ArtifactRow, Db } from '../db/tables.ts';
import { detailsOf, listArtifacts, versionsOf } from '../registry/artifacts.ts';
import { currentName } from '../registry/former-names.ts';

export async function transferWarnings(
  db: Db,
  { owns, live_runs }: Belongings,
  from: string,
  to: string,
): Promise<string[]> {
  const warnings = new Set<string>();
  for (const row of await listArtifacts(db, from, 'environment')) {
    if (row.owner !== from) continue;
    const { secret, ...parts } = needsOf(row);
    if (secret) warnings.add(await secretWarning(db, row, secret, to));
    for (const kind of ['rubric', 'plugin'] as const) {
      const ref = parts[kind];
      const problem = ref && (await partWarning(db, { kind, ref }, { owns, from, to }));
      if (problem) warnings.add(`${to}/${row.name} uses ${problem}`);
    }
  }
  if (live_runs.length > 0 && !(await actsFor(db, from, to))) {
    warnings.add(
      `These runs have not ended, and still run as ${from}: ${live_runs.map(({ run_id }) => run_id).join(', ')}. ` +
        `One that is queued, or a --then step, will not start if it needs what was transferred. ${to} can stop and resume them.`,
    );
  }
  return [...warnings];
}

function needsOf(row: ArtifactRow): { rubric?: string; plugin?: string; secret?: string } {
  const { manifest: stored, splits } = detailsOf(row);
  const manifest = stored as Manifest & { harness?: string };
  const split = SPLITS.find((one) => splits?.[one]);
  const placement = split && placementOf(manifest, split, formatReference(row));
  if (!placement || 'url' in placement) return {};
  const { rubric, service } = traitsOf(placement.serving).needs;
  const { harness } = manifest;
  return { rubric, secret: service?.secret, plugin: harness && !harnessPath(harness) ? harness : undefined };
}

async function secretWarning(db: Db, { owner, name }: ArtifactRow, secret: string, to: string): Promise<string> {
  const sends = `The endpoint verifier of ${to}/${name} sends its owner's secret ${secret}, and ${owner}'s is not transferred.`;
  if ((await listSecrets(db, to)).some((one) => one.name === secret))
    return `${sends} ${to} has a secret of that name, and that is what it will send.`;
  const flag = (await requireOwner(db, to)).kind === 'group' ? ` --owner ${to}` : '';
  return `${sends} ${to} must store one with "tp secret set ${secret}${flag}".`;
}

/** A reference with no owner is looked up under the environment's owner, so a transfer can change what it means. */
async function partWarning(
  db: Db,
  { kind, ref }: { kind: 'rubric' | 'plugin'; ref: string },
  { owns, from, to }: { owns: Owned[]; from: string; to: string },
): Promise<string | undefined> {
  const { owner, name } = parseReference(ref);
  const part = await currentName(db, { kind, owner: owner ?? from, name });
  if (part.owner === from && owns.some((one) => one.kind === kind && one.name === name)) return undefined;
  if (!owner) return `the ${kind} ${ref}, which ${from} does not own. It will now mean ${to}/${ref}.`;
  if ((await versionsOf(db, to, part)).length > 0) return undefined;
  return `the ${kind} ${ref}, which is not shared with ${to}. Ask its owner to share it.`;
}
