import { statfs, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { askService, ServiceFailure } from '../../client/ask-service.ts';
import type { Finding } from '../../contract/api/operations.ts';
import { messageOf } from '../../contract/errors.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import { formatBytes } from '../../text/sizes.ts';
import { DEFAULT_CHOICE } from '../../workspaces/catalog.ts';
import { admitIsolation } from '../admission/executor.ts';
import { resolveResources } from '../admission/resources.ts';
import { admitSandbox } from '../admission/scoring.ts';
import { providerObjection } from '../admission/workspaces.ts';
import { spaceOf } from '../db/free-space.ts';
import { schemaVersionOf } from '../db/migrate.ts';
import { isPostgres } from '../db/open.ts';
import { exclusively } from '../db/ordering.ts';
import { requireJudge } from '../judge/use.ts';
import { checkExecutors } from '../queue/executor-health.ts';
import type { Services } from '../services/services.ts';
import type { Settings } from '../settings/schema.ts';
import { checkSignIn } from '../sign-in/check.ts';

const LOW_SPACE_BYTES = 5 * 2 ** 30;
const JUDGE_TIMEOUT_MS = 30_000;

type Result = Omit<Finding, 'name'>;

/** Tries each thing that jobs depend on, in the way that a job would use it. */
export async function examine(services: Services): Promise<Finding[]> {
  const settings = await services.settings.lastGood();
  const checks: Record<string, () => Promise<Result>> = {
    settings: () => services.settings.current().then(() => ok(services.home.settings)),
    database: () => checkDatabase(services),
    state: () => checkFolder(services.home.incoming, services.home.shared),
    storage: () => checkFolder(join(services.storageRoot, 'incoming'), services.storageRoot),
    isolation: () => checkIsolation(services, settings),
    executors: () => checkEngines(services),
    judge: () => checkJudge(settings),
    sandbox: () => checkSandbox(services, settings),
    ...(settings.workspaces.kind !== DEFAULT_CHOICE.kind && { workspaces: () => checkWorkspaces(services, settings) }),
    ...(settings.oidc && { 'sign-in': () => checkSignIn(settings) }),
  };
  const asProblem = (error: unknown): Result => ({ status: 'problem', message: messageOf(error) });
  return Promise.all(
    Object.entries(checks).map(async ([name, check]) => ({ name, ...(await check().catch(asProblem)) })),
  );
}

const ok = (message: string): Result => ({ status: 'ok', message });

async function checkDatabase({ db, home }: Services): Promise<Result> {
  const version = await exclusively(db, 'deployment', schemaVersionOf).catch((error) => {
    throw new Error(
      `It cannot be written (${messageOf(error)}). Check that it is up, is no read-only replica, and has space.`,
    );
  });
  if (isPostgres(db)) return ok(`PostgreSQL, schema ${version}`);
  const { canShrink, freeBytes } = await spaceOf(db);
  const advice = `. It keeps the space of deleted runs, now ${formatBytes(freeBytes)}, until you run "tp server compact" once.`;
  return ok(`SQLite at ${home.database}, schema ${version}${canShrink ? '' : advice}`);
}

async function checkFolder(scratch: string, dir: string): Promise<Result> {
  await withTemporaryFolder(scratch, (folder) => writeFile(join(folder, 'probe'), 'probe', { flush: true })).catch(
    (error) => {
      throw new Error(
        `${dir} cannot be written (${messageOf(error)}). Check that it is mounted, has space, and is the server's account's.`,
      );
    },
  );
  const { bavail, bsize } = await statfs(dir);
  const space = `${dir} has ${formatBytes(bavail * bsize)} free`;
  return bavail * bsize >= LOW_SPACE_BYTES
    ? ok(space)
    : {
        status: 'warning',
        message: `${space}. Delete runs with "tp job delete", set "retention" in server.yaml, or give it a larger disk.`,
      };
}

/** Each profile is judged as admission would judge a job on it. */
function jobsOn(settings: Settings) {
  return Object.keys(settings.profiles).map((name) => ({
    resources: resolveResources({ profiles: [name] }, settings),
    environments: [],
    containers: null,
  }));
}

async function checkIsolation(services: Services, settings: Settings): Promise<Result> {
  const jobs = jobsOn(settings);
  const modes = await Promise.all(jobs.map((job) => admitIsolation(services, settings, job)));
  const unconfined = jobs.filter((_, index) => modes[index] === 'none').map(({ resources }) => resources);
  if (unconfined.length === 0) return ok([...new Set(modes)].join(', '));
  const probe = await services.machine.confinement(settings);
  const switches = new Set(unconfined.map(({ executor }) => `executors.${executor}.bubblewrap`));
  const advice = probe.confinement
    ? `Turn ${[...switches].join(' and ')} on`
    : `${probe.problem}. Install it, and allow unprivileged user namespaces`;
  const profiles = unconfined.map(({ profile }) => profile).join(', ');
  return { status: 'warning', message: `Jobs on ${profiles} run unconfined: ${advice}.` };
}

async function checkEngines(services: Services): Promise<Result> {
  const engines = await checkExecutors(services);
  const problems = engines.flatMap(({ executor, problem }) => (problem ? `${executor}: ${problem}` : []));
  return problems.length > 0
    ? { status: 'problem', message: problems.join('\n') }
    : ok(engines.map(({ executor }) => executor).join(', '));
}

async function checkJudge(settings: Settings): Promise<Result> {
  if (!settings.judge) return { status: 'off', message: 'Rubrics need one. Set "judge: {url, model}" in server.yaml' };
  const { url, model, api_key: token, parameters } = requireJudge(settings, 'This');
  await askService({
    url: `${url.replace(/\/+$/, '')}/chat/completions`,
    token,
    attempts: 1,
    isOutside: true,
    timeoutMs: JUDGE_TIMEOUT_MS,
    deadline: Date.now() + JUDGE_TIMEOUT_MS,
    body: () => JSON.stringify({ ...parameters, model, messages: [{ role: 'user', content: 'Reply with "OK".' }] }),
    read: (reply) => {
      if (!Object(reply).choices?.[0]?.message) throw new ServiceFailure('its reply is no chat completion');
    },
  }).catch(({ message, status }: ServiceFailure) => {
    const advice =
      status === 401 || status === 403
        ? 'Check TUNEPLANE_JUDGE_API_KEY.'
        : 'Check that it is up, and judge.url and judge.model in server.yaml.';
    throw new Error(`${model} at ${new URL(url).origin} failed: ${message}. ${advice}`);
  });
  return ok(`${model} answers`);
}

async function checkSandbox(services: Services, settings: Settings): Promise<Result> {
  const [choice] = await Promise.all(jobsOn(settings).map((job) => admitSandbox(services, settings, job)));
  if (!choice)
    return { status: 'off', message: 'Model-written code needs one. Set TUNEPLANE_SANDBOX_IMAGE, as to "host"' };
  return ok(
    choice.kind === 'fusion'
      ? 'Sandbox Fusion runs a program'
      : `${settings.sandbox_image}. A cluster's nodes try it when a job starts`,
  );
}

async function checkWorkspaces(services: Services, settings: Settings): Promise<Result> {
  const objections = await Promise.all(
    jobsOn(settings).map(({ resources }) => providerObjection(services, settings, resources)),
  );
  const problems = new Set(objections.filter(Boolean));
  return problems.size > 0 ? { status: 'problem', message: [...problems].join('\n') } : ok(settings.workspaces.kind);
}
