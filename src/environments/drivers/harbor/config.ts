// task.toml, as Harbor 0.26 reads it. Every key is listed, so that one that is new to us refuses the task.
import { parse, TomlError } from 'smol-toml';
import * as z from 'zod';
import { Unsupported } from './unsupported.ts';

const MIB_IN = { K: 1 / 1024, M: 1, G: 1024 };

const seconds = z.number().positive().max(86_400);
const mebibytes = z
  .number()
  .positive()
  .max(2 ** 30);
const oldSize = z
  .string()
  .regex(/^\d+(\.\d+)?[KMG]$/i, 'expected a size such as "2G"')
  .transform((text) => Number.parseFloat(text) * MIB_IN[text.slice(-1).toUpperCase() as keyof typeof MIB_IN])
  .pipe(mebibytes);
const plainText = z.string().regex(/^[^\0]*$/, 'expected text without a NUL');
const variables = z.record(z.string().regex(/^[A-Za-z_]\w*$/), plainText);
const list = z.array(z.unknown());
const table = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z
    .strictObject(shape)
    .partial()
    .prefault({} as never);

const network = { network_mode: z.enum(['public', 'no-network', 'allowlist']), allowed_hosts: list };
const phase = { ...network, timeout_sec: seconds, user: z.union([z.string(), z.int()]) };
const version = z.string().regex(/^1(\.\d+)*$/, 'only versions 1.x are known');

const configSchema = z.strictObject({
  schema_version: version.optional(),
  version: version.optional(),
  source: z.string().optional(),
  task: z.unknown().optional(),
  metadata: z.unknown().optional(),
  artifacts: list.optional(),
  steps: list.optional(),
  multi_step_reward_strategy: z.string().optional(),
  agent: table(phase),
  solution: table({ env: variables }),
  verifier: table({
    ...phase,
    env: variables,
    environment_mode: z.enum(['shared', 'separate']),
    environment: z.unknown(),
    collect: list,
  }),
  environment: table({
    ...network,
    allow_internet: z.boolean(),
    docker_image: z.string(),
    build_timeout_sec: seconds,
    os: z.string().toLowerCase(),
    cpus: z.number(),
    memory_mb: mebibytes,
    storage_mb: mebibytes,
    memory: oldSize,
    storage: oldSize,
    gpus: z.number(),
    gpu_types: list,
    tpu: z.unknown(),
    env: variables,
    workdir: plainText.regex(/^\//, 'expected an absolute path'),
    healthcheck: z.unknown(),
    mcp_servers: list,
    skills_dir: z.string(),
  }),
});

export type TaskConfig = z.output<typeof configSchema>;

export function parseConfig(text: string): TaskConfig {
  const parsed = configSchema.safeParse(parseToml(text));
  if (parsed.success) return parsed.data;
  throw new Unsupported(
    parsed.error.issues.map((issue) =>
      issue.code === 'unrecognized_keys'
        ? `its task.toml has ${issue.keys.map((key) => [...issue.path, key].join('.')).join(' and ')}, which Trainplane does not know`
        : `its task.toml has a bad ${issue.path.join('.')} (${issue.message})`,
    ),
  );
}

/** What the task asks for and a workspace cannot give. Each is a clause that starts with "it". */
export function unmetNeedsOf({
  environment,
  agent,
  verifier,
  steps,
  multi_step_reward_strategy,
}: TaskConfig): string[] {
  const isOtherUser = (user: string | number = 0) => !['root', '0'].includes(String(user));
  return [
    (environment.os ?? 'linux') !== 'linux' && `it needs ${environment.os}, and workspaces run Linux`,
    (environment.gpus || (environment.gpus === undefined && environment.gpu_types?.length)) && 'it needs a GPU',
    environment.tpu !== undefined && 'it needs a TPU',
    environment.mcp_servers?.length && 'it needs MCP servers',
    environment.skills_dir && 'it has a skills_dir, which the policy would not be told of',
    environment.healthcheck !== undefined && 'it has a healthcheck, and a workspace starts no service to wait for',
    (steps?.length || multi_step_reward_strategy) && 'it has several steps',
    [environment, agent, verifier].some((one) => one.network_mode === 'allowlist' || one.allowed_hosts?.length) &&
      'it has an allowlist of hosts, and a workspace has all of the network or none',
    [agent.user, verifier.user].some(isOtherUser) && 'it runs as another user, and a workspace has only root',
    (verifier.environment_mode === 'separate' || verifier.environment !== undefined) &&
      'its verifier needs an environment of its own',
    verifier.collect?.length && "its verifier has collect commands, and the policy's processes end before grading",
  ].filter((need) => typeof need === 'string' && need !== '') as string[];
}

function parseToml(text: string): unknown {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new Unsupported([`its task.toml cannot be read at line ${error.line} (${error.message.split('\n')[0]})`]);
  }
}
