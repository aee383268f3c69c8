import { TrainplaneError } from '../../contract/errors.ts';
import type { NodeRequest } from '../../contract/executor.ts';
import type { Pool, Resources } from '../../contract/job-spec.ts';
import { capabilitiesOf, definitionOf } from '../../executors/catalog/lookup.ts';
import { formatDuration } from '../../text/duration.ts';
import { suggestion } from '../../text/spelling.ts';
import { placeOnFreeGpus } from '../queue/placement.ts';
import type { Profile, Settings } from '../settings/schema.ts';

interface Request {
  /** Each is `[role=]name[:total GPUs]`. */
  profiles: string[];
  time_limit_s?: number;
}

interface Choice {
  name: string;
  profile: Profile;
  pool: Pool;
}

const refuse = (message: string) => new TrainplaneError('profile_invalid', message);

/** What a job will hold. A shape that could never be placed is refused. */
export function resolveResources(
  request: Request,
  settings: Pick<Settings, 'profiles' | 'default_profile'>,
): Resources {
  const [firstText = settings.default_profile, ...otherTexts] = request.profiles;
  const first = choose(firstText, settings.profiles);
  const choices = [first, ...otherTexts.map((text) => choose(text, settings.profiles))];
  const pools = choices.map(({ pool }) => pool);
  if (pools.length > 1 && new Set(pools.flatMap(({ roles }) => roles)).size < pools.length) {
    throw refuse(
      'With several profiles, give each its own role, as in --profile train=h200:8 --profile rollout=h100:2.',
    );
  }
  if (choices.some(({ profile }) => profile.executor !== first.profile.executor)) {
    throw refuse('One job cannot span executors. Choose profiles of one executor; "tp profiles" shows them.');
  }
  const withGpus = choices.filter(({ pool }) => pool.gpus_per_node > 0);
  const emulated = withGpus.some(({ profile }) => profile.emulated);
  if (emulated && withGpus.some(({ profile }) => !profile.emulated)) {
    throw refuse('Emulated and real GPUs cannot serve one job. Choose profiles of one kind.');
  }

  const gpus = pools.reduce((sum, pool) => sum + pool.nodes * pool.gpus_per_node, 0);
  const { executor, overrides, mounts, nemo_rl_dir } = first.profile;
  const { runsOnServer, usesContainers } = capabilitiesOf(first.profile);
  // A job that runs on the server has all of its real pools on that one machine.
  const isOneNode = runsOnServer && !emulated;
  const resources: Resources = {
    profile: first.name,
    profiles: choices.map(({ name }) => name),
    executor,
    emulated,
    nodes: isOneNode ? 1 : pools.reduce((sum, pool) => sum + pool.nodes, 0),
    gpus_per_node: isOneNode ? gpus : Math.max(...pools.map((pool) => pool.gpus_per_node)),
    gpus,
    pools,
    requests: choices.map(({ profile, pool }) => nodeRequest(profile, pool)),
    candidates: choices.map(gpusOf),
    first_emulated_index: 1 + Math.max(-1, ...Object.values(settings.profiles).flatMap(realGpusOf)),
    overrides,
    mounts: [...mounts, ...(nemo_rl_dir && !usesContainers ? [{ path: nemo_rl_dir, writable: false }] : [])],
    nemo_rl_dir,
    time_limit_s: timeLimit(request, choices),
  };
  if (placeOnFreeGpus(resources, new Set())) return resources;
  throw refuse(
    `Together these pools need ${gpus} GPUs, more than their profiles have. "tp profiles" shows what there is.`,
  );
}

function choose(text: string, profiles: Settings['profiles']): Choice {
  const [, role, name = '', count] = /^(?:([\w-]+)=)?([^=:]+)(?::(\d{1,7}))?$/.exec(text.trim()) ?? [];
  if (!name) throw refuse(`"${text}" is not a profile. Write [role=]name[:total GPUs], as in h200:8.`);
  const profile = Object.hasOwn(profiles, name) ? profiles[name] : undefined;
  if (!profile) {
    const known = Object.keys(profiles);
    throw new TrainplaneError(
      'not_found',
      `There is no profile "${name}". ${suggestion(name, known)} Profiles are set in server.yaml.`,
    );
  }

  const perNode = profile.gpus_per_node;
  const total = count === undefined ? perNode : Number(count);
  // With no GPUs to count, the profile itself says how many nodes a job takes.
  const nodes = total > perNode ? total / perNode : perNode === 0 ? profile.nodes : 1;
  if (!Number.isInteger(nodes) || nodes > profile.nodes || (total === 0 && perNode > 0)) {
    throw refuse(`${name}:${total} does not fit. ${countsThatFit(name, profile)}`);
  }
  const series = perNode > 0 ? (profile.series ?? name) : null;
  const pin_resource = profile.pin_resource ?? series;
  const pool = {
    name: role ?? name,
    series,
    nodes,
    gpus_per_node: total / nodes,
    pin_resource,
    roles: role ? [role] : [],
  };
  return { name, profile, pool };
}

function countsThatFit(name: string, { gpus_per_node: perNode, nodes }: Profile): string {
  if (perNode === 0) return `${name} has no GPUs, so give it no count.`;
  const multiples = Array.from({ length: nodes - 1 }, (_, index) => (index + 2) * perNode);
  const shown = multiples.length > 8 ? [...multiples.slice(0, 3), '...', multiples.at(-1)] : multiples;
  const counts = [perNode > 1 ? `1 to ${perNode}` : '1', ...shown].join(', ');
  const shape =
    nodes > 1 ? `${nodes} nodes of ${perNode} GPUs, and a job on several takes them whole` : `one node of ${perNode}`;
  return `${name} has ${shape}. The counts that fit are ${counts}.`;
}

/**
 * The GPUs that a pool may be given, node by node. The server's real GPUs are named by index. Others are only counted,
 * and profiles with the same series and executor share one count.
 */
function gpusOf({ profile, pool }: Choice): string[][] {
  const { emulated, executor, gpus_per_node: perNode } = profile;
  const { usesServerGpus } = capabilitiesOf(profile);
  if (!emulated && usesServerGpus) return [realGpusOf(profile).map(String)];
  const kind = usesServerGpus ? pool.series : `${executor}/${pool.series}`;
  return upTo(profile.nodes).map((node) => upTo(perNode).map((gpu) => `${kind}/${node * perNode + gpu}`));
}

function realGpusOf({ emulated, executor, devices, gpus_per_node }: Profile): number[] {
  return emulated || !capabilitiesOf({ executor }).usesServerGpus ? [] : (devices ?? upTo(gpus_per_node));
}

/** A job that takes a part of a node's GPUs gets that part of its CPUs and memory. */
function nodeRequest(profile: Profile, pool: Pool): NodeRequest {
  const { cpus, memory, executor } = profile;
  const { profileKeys = {} } = definitionOf(executor);
  const share = profile.gpus_per_node > 0 ? pool.gpus_per_node / profile.gpus_per_node : 1;
  return {
    gpus: profile.emulated ? 0 : pool.gpus_per_node,
    cpus: cpus && cpus * share,
    memory_bytes: memory && Math.floor(memory * share),
    ...Object.fromEntries(Object.entries(profile).filter(([key]) => key in profileKeys)),
  };
}

function upTo(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

function timeLimit({ time_limit_s: asked }: Request, choices: Choice[]): number | undefined {
  const longest = Math.min(...choices.map(({ profile }) => profile.time_limit ?? Number.POSITIVE_INFINITY));
  if (asked !== undefined && asked > longest) {
    throw refuse(
      `The profile allows a job at most ${formatDuration(longest)}. Ask for less, and go on with "tp job resume".`,
    );
  }
  return asked ?? (Number.isFinite(longest) ? longest : undefined);
}
