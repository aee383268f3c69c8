import { createHash } from 'node:crypto';
import { messageOf } from '../../../src/contract/errors.ts';
import { isFinal } from '../../../src/contract/run-state.ts';
import type { Findings } from './audit-runs.ts';
import { type Parcel, TASKS_PER_SPLIT } from './parcels.ts';
import { lookFor, type Site } from './site.ts';

/** What was acknowledged is listed, what is listed is whole, and what was not acknowledged can be pushed again. */
export async function auditPushes(site: Site, parcels: Parcel[]): Promise<Findings> {
  const names = await listedNames(site);
  const copies = ({ name }: Parcel) => names.filter((listed) => listed === name).length;
  const findings = parcels.flatMap((parcel) =>
    copies(parcel) === 1 || (copies(parcel) === 0 && !parcel.isAcknowledged)
      ? []
      : `pushes: ${parcel.name} is listed ${copies(parcel)} times`,
  );
  const pushAgain = async (wanted: Parcel[]) => {
    for (const { name, command } of wanted) {
      const { succeeded, json } = await site.tp(command);
      if (!succeeded) findings.push(`pushes: ${name} cannot be pushed again: ${JSON.stringify(json)}`);
    }
  };
  // A push mends a damaged version, so those that are listed are read before they are pushed again.
  await pushAgain(parcels.filter((parcel) => copies(parcel) === 0));
  for (const parcel of parcels) if (parcel.kind === 'environment') findings.push(...(await readTasks(site, parcel)));
  findings.push(...(await readInJob(site, parcels)));
  await pushAgain(parcels.filter((parcel) => copies(parcel) > 0 && !parcel.isAcknowledged));
  return findings;
}

async function listedNames({ api }: Site): Promise<string[]> {
  const lists = await Promise.all([api.artifacts('environment'), api.artifacts('dataset'), api.volumes()]);
  return lists.flatMap((list) => list.map(({ name }) => name));
}

async function readTasks({ api }: Site, { name, files }: Parcel): Promise<Findings> {
  const findings: Findings = [];
  for (const split of ['train', 'eval'] as const) {
    const page = await api.tasks({ ref: name, split, offset: 0, limit: TASKS_PER_SPLIT }).catch(messageOf);
    const prompts = typeof page === 'string' ? page : page.tasks.map(({ prompt }) => prompt).join();
    const pushed = String(files[`${split}.jsonl`]).match(/(?<="prompt":")\w+/g);
    if (prompts !== pushed?.join()) findings.push(`half-published: the ${split} tasks of ${name} read as: ${prompts}`);
  }
  return findings;
}

/** The job takes every GPU, so it starts only if none has been leaked. */
async function readInJob({ deployment, api, tp }: Site, parcels: Parcel[]): Promise<Findings> {
  const folders = parcels.filter(({ kind }) => kind !== 'environment');
  const dirOf = ({ kind, name }: Parcel) =>
    kind === 'volume' ? `$VOLUMES_DIR/${name}` : `$${name.toUpperCase()}_DATA_DIR`;
  const script = folders.map((parcel) => `echo ${parcel.name} $(cat "${dirOf(parcel)}"/* | sha256sum)`).join('; ');
  const inputs = folders.flatMap(({ kind, name }) => [`--${kind}`, name]);
  const experiment = deployment.experiment(`export LC_ALL=C; ${script}`);
  const { succeeded, json } = await tp(['submit', experiment, '--profile', 'h200:16', ...inputs]);
  if (!succeeded) return [`half-published: what is listed cannot be used: ${JSON.stringify(json)}`];
  const runId = String(json.run_id);
  await lookFor(async () => isFinal((await api.run(runId)).state));
  const [{ state, reason }, { text: log }] = await Promise.all([api.run(runId), api.logs(runId, {})]);
  if (state === 'queued') return [`leaks: a job that needs every GPU still waits: ${reason}`];
  return folders.flatMap(({ name, files }) => {
    const hash = createHash('sha256');
    for (const path of Object.keys(files).sort()) hash.update(files[path] ?? '');
    return log.includes(`${name} ${hash.digest('hex')}`) ? [] : `half-published: ${name} is not whole (${reason})`;
  });
}
