// An environment finds its secret, its rubric and its harness through its owner, so a transfer can change or break them.
import type { Belongings, Owned, TransferRequest } from '../../contract/api/ownership.ts';
import { TrainplaneError } from '../../contract/errors.ts';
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

const PARTS = ['rubric', 'plugin'] as const;

type Handover = TransferRequest & { from: string };

/** Refuses a transfer that would change a reward or give a secret away, and gives warnings of what else it breaks. */
export async function checkEffects(db: Db, { owns, live_runs }: Belongings, handover: Handover): Promise<string[]> {
  const { from, to } = handover;
  const environments = (await listArtifacts(db, from, 'environment')).filter(({ owner }) => owner === from);
  const warnings = new Set(environments.length > 0 ? await lostParts(db, handover) : []);
  for (const row of environments) {
    const { secret, ...parts } = needsOf(row);
    if (secret) warnings.add(await checkSecret(db, row, secret, handover));
    for (const kind of PARTS) {
      const ref = parts[kind];
      if (!ref || parseReference(ref).owner) continue;
      const part = { kind, name: parseReference(ref).name };
      if (!owns.some((one) => one.kind === kind && one.name === part.name))
        warnings.add(await checkStray(db, row, part, to));
    }
  }
  if (live_runs.length > 0 && !(await actsFor(db, from, to))) {
    warnings.add(
      `These runs have not ended, and still run as ${from}: ${live_runs.map(({ run_id }) => run_id).join(', ')}. ` +
        `One that is queued, a --then step or a retry will not start if it needs what was transferred. ${to} can stop and resume them.`,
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

async function checkSecret(
  db: Db,
  { name }: ArtifactRow,
  secret: string,
  { from, to, send_secrets }: Handover,
): Promise<string> {
  const sends = `The endpoint verifier of ${from}/${name} sends its owner's secret ${secret}, and secrets are not transferred.`;
  if (!(await listSecrets(db, to)).some((one) => one.name === secret)) {
    const flag = (await requireOwner(db, to)).kind === 'group' ? ` --owner ${to}` : '';
    return `${sends} ${to} must store one with "tp secret set ${secret}${flag}".`;
  }
  if (send_secrets) return `${sends} It will send ${to}'s.`;
  throw new TrainplaneError(
    'name_conflict',
    `${sends} ${to} has a secret of that name, which would go to that endpoint. Nothing was transferred. ` +
      `If ${to} agrees, add --send-secrets. Otherwise transfer to a new group.`,
  );
}

/** The manifest names a part with no owner, and that part does not come along. */
async function checkStray(
  db: Db,
  row: ArtifactRow,
  { kind, name }: Owned & { kind: 'rubric' | 'plugin' },
  to: string,
): Promise<string> {
  const names = `${row.owner}/${row.name} names the ${kind} ${name}, which ${row.owner} does not own.`;
  if ((await versionsOf(db, to, { kind, owner: to, name })).length === 0)
    return `${names} It cannot run until ${to} has one.`;
  throw new TrainplaneError(
    'name_conflict',
    `${names} The same version would then use ${to}'s own ${name}, and score differently. Nothing was transferred. ` +
      'Remove that environment, or transfer to a new group.',
  );
}

/** A plugin may ask for any rubric as it runs, so the manifests do not tell which of these are needed. */
async function lostParts(db: Db, { from, to }: Handover): Promise<string[]> {
  const lost = new Set<string>();
  for (const kind of PARTS) {
    const kept = new Set((await listArtifacts(db, to, kind)).map(formatReference));
    for (const row of await listArtifacts(db, from, kind))
      if (row.owner !== from && !kept.has(formatReference(row))) lost.add(`the ${kind} ${row.owner}/${row.name}`);
  }
  if (lost.size === 0) return [];
  return [
    `${from} may use ${[...lost].join(', ')}, and ${to} may not. An environment that needs one of these fails, ` +
      `also in a running job, until its owner shares it with ${to}.`,
  ];
}
