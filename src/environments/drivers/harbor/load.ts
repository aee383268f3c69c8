import { join } from 'node:path';
import { parseJson } from '../../../contract/json.ts';
import type { Task } from '../../../contract/task.ts';
import type { WorkspaceDeclaration } from '../../../contract/workspace.ts';
import type { ImageSource } from '../../../workspaces/provider.ts';
import { BUNDLE_SOURCE } from '../../bundle.ts';
import type { LoadedDriver } from '../../driver.ts';
import type { Listeners, Site } from '../../site.ts';
import { limitsOf } from '../../workspaces/declaration.ts';
import { loadWorkspaces, type WorkspaceSetup } from '../../workspaces/load.ts';
import { WORKSPACE_TOOLS } from '../../workspaces/tools.ts';
import type { HarborSource } from './declaration.ts';
import { HarborEpisode } from './episode.ts';
import { Grader } from './grader.ts';
import { PLAN_COLUMN, type TaskPlan } from './plan.ts';

/** Most test scripts get their runner through uv, which reads these from the working folder. */
const UV_SETTINGS = ['uv.toml', '.python-version'];

export async function load(site: Site, listeners: Listeners): Promise<LoadedDriver> {
  const { workspace: declared = {}, source, reward_range } = site.serving;
  const root = join(site.bundleDir, BUNDLE_SOURCE);
  const planOf = (task: Task) => task[PLAN_COLUMN] as TaskPlan;
  const workspaces = await loadWorkspaces(site, listeners, (task) => setupOf(planOf(task), root, declared));
  const graders = new Map<number, Grader>();
  return {
    tools: WORKSPACE_TOOLS,
    isDialogue: false,
    opensAsListed: true,
    images: workspaces.images,
    open(task) {
      const plan = planOf(parseJson(task.json) as Task);
      const terms = {
        plan,
        dir: join(root, plan.folder),
        rule: (source as HarborSource).reward,
        worst: reward_range?.[0],
      };
      const grader = graders.get(task.index) ?? new Grader(terms);
      graders.set(task.index, grader);
      const workspace = workspaces.open(task);
      return new HarborEpisode(workspace, (_, deadline) => grader.score(workspace.grade, deadline), plan.agent_s);
    },
    close: () => workspaces.close(),
  };
}

function setupOf(plan: TaskPlan, root: string, declared: WorkspaceDeclaration): WorkspaceSetup {
  const context = join(root, plan.folder, 'environment');
  const named: ImageSource | undefined = plan.image === undefined ? undefined : { name: plan.image };
  return {
    image: {
      source: plan.build ? { context, label: plan.folder, timeoutS: plan.build.timeout_s } : named,
      workdir: plan.workdir,
      files: plan.has_files ? context : undefined,
      setup: declared.setup,
    },
    limits: limitsOf(declared, plan.limits),
    network: plan.network,
    env: plan.env,
    protect: [...UV_SETTINGS, ...plan.verifier.project_files, ...(declared.protect ?? [])],
    keep: declared.keep ?? [],
    importsFromWorkdir: plan.verifier.imports_from_workdir,
    pythonPath: plan.verifier.env.PYTHONPATH ?? plan.env.PYTHONPATH,
    verifyS: plan.verifier.timeout_s,
  };
}
