import { formatDuration } from '../../contract/duration.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Pool, Resources } from '../../contract/job-spec.ts';
import { suggestion } from '../../contract/spelling.ts';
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
  const withGpus = choices.filter(({ pool }) => pool.gpus_per_node > 0);
  const emulated = withGpus.some(({ profile }) => profile.emulated);
  if (emulated && withGpus.some(({ profile }) => !profile.emulated)) {
    throw refuse('Emulated and real GPUs cannot serve one job. Choose profiles of one kind.');
  }

  const gpus = pools.reduce((sum, pool) => sum + pool.nodes * pool.gpus_per_node, 0);
  const { executor, overrides, mounts, nemo_rl_dir } = first.profile;
  const resources: Resources = {
    profile: first.name,
    executor,
    emulated,
    // Real pools all lie on the one local machine.
    nodes: emulated ? pools.reduce((sum, pool) => sum + pool.nodes, 0) : 1,
    gpus_per_node: emulated ? Math.max(...pools.map((pool) => pool.gpus_per_node)) : gpus,
    gpus,
    pools,
    candidates: choices.map(gpusOf),
    first_emulated_index: 1 + Math.max(-1, ...Object.values(settings.profiles).flatMap(realGpusOf)),
    overrides,
    mounts: [...mounts, ...(nemo_rl_dir ? [{ path: nemo_rl_dir, writable: false }] : [])],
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
  const nodes = total > perNode ? total / perNode : 1;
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

/** Node by node. Emulated profiles of one series share its GPUs, as real ones share the machine's. */
function gpusOf({ profile, pool }: Choice): string[][] {
  if (!profile.emulated) return [realGpusOf(profile).map(String)];
  const perNode = profile.gpus_per_node;
  return upTo(profile.nodes).map((node) => upTo(perNode).map((gpu) => `${pool.series}/${node * perNode + gpu}`));
}

function realGpusOf({ emulated, devices, gpus_per_node }: Profile): number[] {
  return emulated ? [] : (devices ?? upTo(gpus_per_node));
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
