import { join } from 'node:path';
import { parseJson } from '../../../contract/json.ts';
import type { Task } from '../../../contract/task.ts';
import type { ServedTask } from '../../../tasks/task-set.ts';
import { BUNDLE_SOURCE } from '../../bundle.ts';
import type { LoadedDriver } from '../../driver.ts';
import type { Listeners, Site } from '../../site.ts';
import { verifierKindOf } from '../../verifiers/catalog/lookup.ts';
import { loadFailure, Plugins } from '../../workers/plugins.ts';
import { WORKSPACE_TOOLS } from '../../workspaces/tools.ts';
import { NativeEpisode } from './episode.ts';
import { verifierOf } from './traits.ts';
import { setupOf } from './workspace.ts';

export async function load(site: Site, listeners: Listeners): Promise<LoadedDriver> {
  const { serving } = site;
  const declaration = verifierOf(serving);
  const kind = verifierKindOf(declaration);
  const entries = [serving.tools ?? [], kind.traitsOf(declaration, serving.version).plugin ?? []].flat();
  const plugins = new Plugins(site, listeners, entries);

  const root = join(site.bundleDir, BUNDLE_SOURCE);
  const layout = serving.workspace && {
    declared: serving.workspace,
    root,
    files: serving.files,
    hasSplitFolders: false,
  };
  const starting = [
    serving.tools === undefined ? undefined : plugins.load('tool', serving.tools),
    kind.start(declaration, { site, listeners, plugins }),
    layout &&
      import('../../workspaces/load.ts').then(({ loadWorkspaces }) =>
        loadWorkspaces(site, listeners, (task) => setupOf(layout, task)),
      ),
  ] as const;
  // All are waited for even if one fails, so that the others leave no process behind.
  const [, ...started] = await Promise.allSettled(starting);
  const close = async () => {
    await Promise.all([plugins.close(), ...started.map((one) => one.status === 'fulfilled' && one.value?.close?.())]);
  };
  try {
    const [toolsClass, { verify }, workspaces] = await Promise.all(starting);
    const tools = [...(workspaces ? WORKSPACE_TOOLS : []), ...(toolsClass?.tools ?? [])];
    const twice =
      workspaces && toolsClass?.tools.find(({ name }) => WORKSPACE_TOOLS.some((tool) => tool.name === name));
    if (twice)
      throw loadFailure(`The plugin ${serving.tools}`, `The workspace has a tool "${twice.name}". Rename that method.`);
    const workspaceOf = (task: ServedTask) =>
      layout && {
        workspace: workspaces?.open(task),
        testFiles: setupOf(layout, parseJson(task.json) as Task).testFiles,
      };
    return {
      tools,
      toolProblems: toolsClass?.problems,
      isDialogue: toolsClass?.dialogue ?? false,
      opensAsListed: true,
      capacity: toolsClass && serving.max_workers,
      images: workspaces?.images,
      open: (task) => new NativeEpisode(task, { tools, toolsClass, verify, ...workspaceOf(task) }),
      scoreStored: workspaces ? undefined : verify,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
