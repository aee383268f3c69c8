import { join, posix } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';
import { MIB } from '../../../contract/limits.ts';
import type { WorkspaceNetwork } from '../../../contract/workspace.ts';
import { totalBytes } from '../../../files/list-files.ts';
import { basesOf, settingsOfImage } from '../../../workspaces/images/bases.ts';
import { isImageName } from '../../../workspaces/images/names.ts';
import { importsFromCurrentFolder } from '../../../workspaces/python-shadows.ts';
import { networkOf } from '../../workspaces/declaration.ts';
import { parseConfig, type TaskConfig, unmetNeedsOf } from './config.ts';
import type { Declared } from './declaration.ts';
import type { TaskPlan } from './plan.ts';
import { MAX_SOLUTION_BYTES, solutionSteps, solveCommand } from './solution.ts';
import { type TaskFile, TaskFolder } from './task-folder.ts';
import { Unsupported } from './unsupported.ts';

const PROJECT_FILES: [RegExp, string[]][] = [
  [/\buv (run|sync)\b/, ['pyproject.toml', 'uv.lock', '.venv/']],
  [/\bvenv\b/, ['.venv/', 'venv/']],
  [/\b(npm|npx|pnpm|yarn)\b/, ['node_modules/', '.npmrc']],
];

/** Harbor's own, for a build and for the verifier. */
const DEFAULT_TIMEOUT_S = 600;
const COMPOSE_FILE = /^(docker-)?compose\.ya?ml$/;
const HOST_VARIABLE = /^\$\{([^}:]+)(?::-(.*))?\}$/;
const REPORT_FLAG = /--ctrf[= ]+["']?(\/[\w./-]+)(?=["'\s;]|$)/g;
const DOWNLOAD =
  /\b(uvx|uv (add|sync|run|pip install)|pip3? install|apt(-get)? install|npm (ci|install)|git clone|(curl|wget)\b.{0,200}\/\/(?!localhost|127\.))/;

export interface HarborTask {
  instruction: string;
  plan: TaskPlan;
  solution?: object;
  /** The `[metadata]` of its task.toml. */
  metadata?: unknown;
  /** What decides the task besides its instruction, relative to its folder. */
  definingFiles: string[];
  /** Where it will not run as it does under Harbor. Tasks that differ in the same way have the same words. */
  differences: string[];
}

/** Reads the task at `path` in the environment `root`. It throws `Unsupported` with every reason that it can find. */
export function readTask(root: string, path: string, declared: Declared): HarborTask {
  return new TaskReader(root, path, declared).read();
}

class TaskReader {
  readonly #path: string;
  readonly #folder: TaskFolder;
  readonly #declared: Declared;
  readonly #config: TaskConfig;
  readonly #reasons: string[];
  readonly #differences: string[] = [];

  constructor(root: string, path: string, declared: Declared) {
    this.#path = path;
    this.#folder = new TaskFolder(join(root, path));
    this.#declared = declared;
    this.#config = parseConfig(this.#folder.text('task.toml'));
    this.#reasons = unmetNeedsOf(this.#config);
    // A task with steps keeps its instructions and tests elsewhere, and their absence is no further reason.
    if (this.#config.steps?.length) throw new Unsupported(this.#reasons);
  }

  read(): HarborTask {
    const { environment, agent, artifacts } = this.#config;
    const [context = [], tests = []] = (['environment', 'tests'] as const).map((name) =>
      this.#attempt(() => this.#folder.files(name)),
    );
    const image = this.#attempt(() => this.#image(context));
    const instruction = this.#attempt(() => this.#instruction());
    const network = this.#network();
    const verifier = this.#attempt(() => this.#verifier(tests, network));
    const { solve, solution } = this.#attempt(() => this.#solution()) ?? {};
    const env = this.#variables(environment.env);
    if (!image || !instruction || !verifier || this.#reasons.length > 0) throw new Unsupported(this.#reasons);

    if (environment.cpus !== undefined)
      this.#differs("cpus is not enforced, as workspaces share their machine's cores");
    if (artifacts?.length) this.#differs("artifacts are not collected. An episode keeps its working folder's diff");
    const bytesOf = (mebibytes?: number) => mebibytes && Math.ceil(mebibytes * MIB);
    const limits = {
      memory_bytes: bytesOf(environment.memory_mb ?? environment.memory),
      disk_bytes: bytesOf(environment.storage_mb ?? environment.storage),
      command_s: agent.timeout_sec,
    };
    const workdir = environment.workdir && posix.resolve(environment.workdir);
    return {
      instruction,
      plan: {
        folder: this.#path,
        ...image,
        workdir,
        env,
        limits,
        network,
        agent_s: agent.timeout_sec,
        verifier,
        solve,
      },
      solution,
      metadata: this.#config.metadata,
      definingFiles: [...context.map(({ path }) => `environment/${path}`), ...tests.map(({ path }) => `tests/${path}`)],
      differences: [...new Set(this.#differences)],
    };
  }

  #instruction(): string {
    const text = withoutCanaries(this.#folder.text('instruction.md'));
    if (!text.trim()) throw new Unsupported(['its instruction.md is empty']);
    return text;
  }

  #image(context: TaskFile[]): Pick<TaskPlan, 'image' | 'build' | 'has_files'> {
    const { docker_image: named, build_timeout_sec: timeout_s = DEFAULT_TIMEOUT_S } = this.#config.environment;
    if (context.some(({ path }) => COMPOSE_FILE.test(path)))
      throw new Unsupported(['it needs Docker Compose, and a workspace is one container']);
    if (named !== undefined && (named === 'host' || !isImageName(named)))
      throw new Unsupported([`its docker_image, ${JSON.stringify(named)}, is not the name of an image`]);
    if (!this.#folder.has('environment/Dockerfile')) {
      const image = named ?? this.#declared.workspace?.image;
      if (!image) this.#differs("there is no Dockerfile and no docker_image, so the deployment's image is used");
      return { image, has_files: context.length > 0 };
    }
    const dockerfile = this.#folder.text('environment/Dockerfile');
    const bases = named && !this.#declared.source.build ? undefined : basesOf(dockerfile, 'its Dockerfile');
    const { hasEntrypoint, hasUser } = settingsOfImage(dockerfile);
    if (hasEntrypoint) throw new Unsupported(['its Dockerfile has an ENTRYPOINT, which a workspace does not run']);
    if (hasUser) this.#differs("the Dockerfile's USER is not followed, as a workspace has only root");
    return { ...(bases ? { build: { bases, timeout_s } } : { image: named }), has_files: false };
  }

  /** A phase has the network only if both the manifest and the task let it. */
  #network(): WorkspaceNetwork {
    const { environment, agent, verifier } = this.#config;
    const old =
      environment.allow_internet === undefined ? undefined : environment.allow_internet ? 'public' : 'no-network';
    const [ofAgent, ofVerifier] = [agent, verifier].map((one) => one.network_mode ?? environment.network_mode ?? old);
    const offered = networkOf(this.#declared.workspace ?? {});
    const forAgent = offered === 'always' && ofAgent !== 'no-network';
    const forVerifier = offered !== 'none' && ofVerifier !== 'no-network';
    if (forAgent && !forVerifier) this.#reasons.push('it gives the policy a network and the verifier none');
    if ((ofAgent === 'public' && !forAgent) || (ofVerifier === 'public' && !forVerifier))
      this.#differs('task.toml asks for the network, which only "workspace.network" in the manifest can give');
    if (forAgent) return 'always';
    return forVerifier ? 'grading' : 'none';
  }

  #verifier(tests: TaskFile[], network: WorkspaceNetwork): TaskPlan['verifier'] {
    const script = this.#folder.text('tests/test.sh').replace(/^[ \t]*#.*/gm, '');
    if (script.includes('\r\n'))
      throw new Unsupported(["its tests/test.sh has Windows's line ends, which bash cannot run"]);
    if (network === 'none' && !this.#declared.workspace?.setup && DOWNLOAD.test(script))
      this.#differs(
        'tests/test.sh downloads what it needs, and grading has no network, so episodes will be faults. ' +
          'Install that in "workspace.setup", or set "workspace.network: grading"',
      );
    const mention = (name: string) =>
      tests.some(
        ({ path, size }) =>
          size <= MIB &&
          String(this.#folder.bytes(`tests/${path}`))
            .replace(/^[ \t]*#.*/gm, '')
            .includes(name),
      );
    return {
      timeout_s: this.#config.verifier.timeout_sec ?? DEFAULT_TIMEOUT_S,
      env: this.#variables(this.#config.verifier.env),
      reports: [...new Set([...script.matchAll(REPORT_FLAG)].map(([, path = '']) => path))],
      reads_json: mention('reward.json') || !mention('reward.txt'),
      imports_from_workdir: importsFromCurrentFolder(script),
      names_runner: /\b(pytest|unittest)\b/.test(script),
      needs_all: /--ctrf\b[^\n]*\n\s*if \[+ "?\$\?"? -eq 0 \]/.test(script.replaceAll('\\\n', ' ')),
      project_files: PROJECT_FILES.flatMap(([tool, files]) => (tool.test(script) ? files : [])),
    };
  }

  #solution(): { solve?: string; solution?: object } {
    const files = this.#folder.files('solution');
    if (!files.some(({ path }) => path === 'solve.sh')) {
      this.#differs('there is no solution/solve.sh, so nothing shows that the tests can be passed');
      return {};
    }
    const solve = solveCommand(this.#variables(this.#config.solution.env));
    if (totalBytes(files) <= MAX_SOLUTION_BYTES) return { solve, solution: solutionSteps(this.#folder, files, solve) };
    this.#differs(`the solution has over ${MAX_SOLUTION_BYTES / MIB} MiB, so "tp env check" does not try it`);
    return { solve };
  }

  /** Harbor fills in the variables of whoever runs it. Here those would be the server's. */
  #variables(written: Record<string, string> = {}): Record<string, string> {
    const entries = Object.entries(written).map(([name, value]) => {
      const [, ofHost, fallback] = HOST_VARIABLE.exec(value) ?? [];
      if (ofHost && fallback === undefined) this.#reasons.push(`it needs ${ofHost} from the machine that runs it`);
      else if (ofHost) this.#differs(`${ofHost} is not read from this machine, and has its default`);
      return [name, fallback ?? value];
    });
    return Object.fromEntries(entries);
  }

  #differs(how: string): void {
    this.#differences.push(how);
  }

  #attempt<Result>(read: () => Result): Result | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof Unsupported || error instanceof TrainplaneError)) throw error;
      this.#reasons.push(error.message.replace(/\.$/, ''));
      return undefined;
    }
  }
}

/** A canary marks a benchmark's files so that they can be kept out of training data. It is no part of the task. */
function withoutCanaries(instruction: string): string {
  const lines = instruction.split(/\r\n?|\n/);
  const isCanary = (line: string) => /^(#|<!--.*-->$)/.test(line.trim()) && /canary/i.test(line);
  const afterCanaries = lines.findIndex((line) => !isCanary(line));
  const start = afterCanaries < 0 ? -1 : lines.findIndex((line, index) => index >= afterCanaries && line.trim());
  return start < 0 ? '' : lines.slice(start).join('\n');
}
