// A run may be resumed by someone other than its submitter. It then gets nothing that was only the submitter's.

import { createReadStream, existsSync } from 'node:fs';
import { TrainplaneError } from '../../contract/errors.ts';
import { soundsSecret } from '../../contract/job-environment.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { HUB_TOKEN, listSecrets } from '../accounts/secrets.ts';
import { packagePath } from '../archives/paths.ts';
import type { Applicant } from './applicant.ts';
import { storePackage } from './packages.ts';
import { admitServerRuntime } from './runtimes.ts';

/** The stored spec as the applicant may run it. Their copy of its job package is stored, as an upload would be. */
export async function takeOver({ services, user, warnings }: Applicant, stored: JobSpec): Promise<JobSpec> {
  if (stored.user === user.name) return stored;
  const { home } = services;
  const original = packagePath(home, stored.user, stored.package_digest);
  if (existsSync(original)) await storePackage(home, user.name, createReadStream(original));
  else if (stored.command.length > 0)
    throw new TrainplaneError('not_found', `The job package of ${stored.run_id} is gone. Submit its experiment anew.`);

  const warn = (warning: string) => warnings.includes(warning) || warnings.push(warning);
  const env = { ...stored.env };
  for (const [name, value] of Object.entries(env)) {
    if (!soundsSecret(name, value)) continue;
    delete env[name];
    warn(`--env-var ${name} looks like a key of ${stored.user}'s, so this run does not get it.`);
  }
  const secrets = (await listSecrets(services.db, user.name)).map(({ name }) => name);
  const given = secrets.filter((name) => name === HUB_TOKEN || stored.secrets.includes(name));
  if (given.length > 0) warn(`This run gives your ${given.join(', ')} to code that ${stored.user} submitted.`);
  // A runtime names folders to mount, which only its own submitter may be given.
  const runtime = await admitServerRuntime(services, stored);
  const [before, after] = [stored.runtime.python?.executable, runtime.python?.executable];
  if (before && before !== after) warn(`${stored.user} ran it with ${before}, and this run gets the server's Python.`);
  return { ...stored, env, runtime };
}
