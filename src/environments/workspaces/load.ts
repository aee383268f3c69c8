import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Alert } from '../../contract/api/ingest.ts';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { parseJson } from '../../contract/json.ts';
import { sandboxUnavailable } from '../../contract/sandbox.ts';
import type { Task } from '../../contract/task.ts';
import type { ImageRecord, WorkspaceLimits } from '../../contract/workspace.ts';
import { type ServedTask, TaskSet } from '../../tasks/task-set.ts';
import { definitionOf } from '../../workspaces/catalog.ts';
import type { ImagePlan, PreparedImage } from '../../workspaces/provider.ts';
import { Session, type SessionOptions } from '../../workspaces/session.ts';
import { tryImage } from '../../workspaces/trial.ts';
import { bundleTaskFile } from '../bundle.ts';
import type { Listeners, Site } from '../site.ts';
import { EpisodeWorkspace } from './episode-workspace.ts';

const PREPARED_AT_ONCE = 4;

/** What one task's workspaces are made of. */
export interface WorkspaceSetup extends SessionOptions {
  image: ImagePlan;
  limits: WorkspaceLimits;
  /** How long grading may take, where that is not the manifest's `timeouts.verify`. */
  verifyS?: number;
}

export interface Workspaces {
  images: ImageRecord[];
  open(task: ServedTask): EpisodeWorkspace;
  close(): Promise<void>;
}

/** Prepares and tries the image of every task of the split, so that none of that is left for when GPUs are waiting. */
export async function loadWorkspaces(
  site: Site,
  { onNotice, onAlert }: Listeners,
  setupOf: (task: Task) => WorkspaceSetup,
): Promise<Workspaces> {
  const { serving, workspaces: access, confinement, tag } = site;
  if (!access) throw sandboxUnavailable(serving.name);
  const { provider: choice, default_image: defaultImage, cacheDir, credential } = access;
  const scratchDir = join(site.scratchDir, 'workspaces');
  const providerSite = {
    defaultImage,
    scratchDir,
    cacheDir,
    usedBy: site.digest,
    confinement,
    tag,
    credential,
    onNotice,
  };
  const provider = await definitionOf(choice).start(choice, providerSite);

  const setupFor = (task: ServedTask) => setupOf(parseJson(task.json) as Task);
  const prepared = new Map<string, PreparedImage>();
  const tried = new Map<string, ImageRecord>();
  let failure: unknown;
  const prepare = async ([key, task]: [string, ServedTask]) => {
    if (failure) return;
    try {
      const image = await provider.prepare(setupFor(task).image);
      prepared.set(key, image);
      const { name, digest } = image.record;
      if (tried.has(name + digest)) return;
      tried.set(name + digest, image.record);
      await tryImage(image, setupFor(task));
      onNotice(`workspace: ${name} is ${digest}`);
    } catch (error) {
      failure ??= new TrainplaneError(
        'failed',
        `The workspace of task ${task.visible.task_id} cannot be made. ${messageOf(error)}`,
      );
    }
  };
  try {
    const tasks = new TaskSet(join(site.bundleDir, bundleTaskFile(serving.split)), site);
    const plans = new Map<string, ServedTask>();
    for (let index = tasks.size - 1; index >= 0; index--)
      plans.set(JSON.stringify(setupFor(tasks.at(index)).image), tasks.at(index));
    const preparing = pLimit(PREPARED_AT_ONCE);
    await Promise.all([...plans].reverse().map((plan) => preparing(prepare, plan)));
    if (failure) throw failure;
  } catch (error) {
    await provider.close();
    throw error;
  }

  let hasAlerted = false;
  const inTurn = pLimit(provider.gradersAtOnce ?? Number.POSITIVE_INFINITY);
  return {
    images: [...tried.values()],
    open(task) {
      const setup = setupFor(task);
      const session = new Session(prepared.get(JSON.stringify(setup.image)) as PreparedImage, setup);
      const verifyMs = 1000 * (setup.verifyS ?? serving.timeouts.verify);
      const onShortDeadline = () => {
        if (!hasAlerted) onAlert?.(shortDeadline(verifyMs / 1000));
        hasAlerted = true;
      };
      return new EpisodeWorkspace(session, { limits: setup.limits, verifyMs, inTurn, onShortDeadline });
    },
    close: () => provider.close(),
  };
}

function shortDeadline(verifyS: number): Alert {
  return {
    code: 'reply_timeout',
    message:
      `Grading may take ${verifyS} s, and the client waits less than that. A solution that hangs is then a fault, and escapes its 0. ` +
      `Pass a reply_timeout_s well above ${verifyS} at each reset, or give its tests a lower timeout.`,
  };
}
