import type { Secret } from '../../contract/api/accounts.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { isContractVariable } from '../../contract/job-environment.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { seal, unseal } from './sealing.ts';
import { requireOwner } from './users.ts';

/** The one secret that reaches a user's every job unasked. */
export const HUB_TOKEN = 'HF_TOKEN';

export async function setSecret(
  { db, secretKey }: Services,
  owner: string,
  name: string,
  value: string,
): Promise<Secret> {
  if (name !== HUB_TOKEN && isContractVariable(name)) {
    const advice = name.startsWith('HUGGING_FACE') ? `Set ${HUB_TOKEN}, which fills both.` : 'Choose another name.';
    throw new TrainplaneError(
      'variable_reserved',
      `${name} is a job variable, which only the platform sets. ${advice}`,
    );
  }
  const stored = { sealed: seal(secretKey, `${owner}/${name}`, value), updated_at: now() };
  await db
    .insertInto('secrets')
    .values({ owner, name, ...stored })
    .onConflict((conflict) => conflict.columns(['owner', 'name']).doUpdateSet(stored))
    .execute();
  return { name, updated_at: stored.updated_at };
}

export function listSecrets(db: Db, owner: string): Promise<Secret[]> {
  return db.selectFrom('secrets').select(['name', 'updated_at']).where('owner', '=', owner).orderBy('name').execute();
}

export async function removeSecret(db: Db, owner: string, name: string): Promise<void> {
  const { numDeletedRows } = await db
    .deleteFrom('secrets')
    .where('owner', '=', owner)
    .where('name', '=', name)
    .executeTakeFirst();
  if (!numDeletedRows)
    throw new TrainplaneError('not_found', `${owner} has no secret ${name}. "tp secret ls" lists them.`);
}

type SecretUser = Pick<JobSpec, 'user' | 'secrets'>;

/** The values that a job gets. One that it names and that is not stored is refused. */
export async function secretsFor(services: Services, job: SecretUser): Promise<Record<string, string>> {
  const values = await storedSecretsOf(services, job);
  const { disabled } = await requireOwner(services.db, job.user);
  if (disabled && (await listSecrets(services.db, job.user)).some(({ name }) => values.has(name)))
    throw new TrainplaneError(
      'forbidden',
      `${job.user} is disabled, so no job gets their secrets. Ask an administrator.`,
    );
  const missing = job.secrets.find((name) => !values.has(name));
  if (!missing) return Object.fromEntries(values);
  throw new TrainplaneError('not_found', `You have no secret ${missing}. Store it with "tp secret set ${missing}".`);
}

/** Those that a job names, and the user's hub token or else the deployment's. */
export async function storedSecretsOf(
  { db, settings, secretKey }: Services,
  job: SecretUser,
): Promise<Map<string, string>> {
  const rows = await db
    .selectFrom('secrets')
    .selectAll()
    .where('owner', '=', job.user)
    .where('name', 'in', [HUB_TOKEN, ...job.secrets])
    .execute();
  const { hf_token: deploymentToken } = await settings.lastGood();
  const values = new Map(deploymentToken ? [[HUB_TOKEN, deploymentToken]] : []);
  for (const { owner, name, sealed } of rows) values.set(name, open(secretKey, `${owner}/${name}`, sealed));
  return values;
}

function open(key: Buffer, place: string, sealed: string): string {
  const value = unseal(key, place, sealed);
  if (value !== undefined) return value;
  throw new TrainplaneError(
    'wrong_state',
    `The secret ${place} was stored under another key. Run "tp secret set" again.`,
  );
}
