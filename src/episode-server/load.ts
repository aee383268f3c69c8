import { join } from 'node:path';
import { bundleTaskFile } from '../environments/bundle.ts';
import { hostOf } from '../environments/drivers/catalog/lookup.ts';
import type { Listeners, Site } from '../environments/site.ts';
import { Activity } from '../episodes/activity.ts';
import { Attempts } from '../episodes/attempts.ts';
import type { Environment } from '../episodes/environment.ts';
import { Intake } from '../episodes/intake.ts';
import { TaskSet } from '../tasks/task-set.ts';

export interface EnvironmentSite extends Site {
  ref?: Environment['ref'];
  weight?: Environment['weight'];
  /** In an evaluation, how many of each task's attempts count. */
  samples?: number;
}

export interface EnvironmentListeners extends Listeners {
  onEpisode: Environment['record'];
  onAttemptStep?: Environment['noteStep'];
}

export interface LoadedEnvironment extends Environment {
  close(): Promise<void>;
}

/** Loads a split's tasks and its driver. Whatever is wrong with a plugin is thrown here, before any episode. */
export async function loadEnvironment(
  site: EnvironmentSite,
  listeners: EnvironmentListeners,
): Promise<LoadedEnvironment> {
  const { ref, weight, serving, bundleDir, samples } = site;
  const tasks = new TaskSet(join(bundleDir, bundleTaskFile(serving.split)), site);
  const host = hostOf(serving);
  const driver = await host.load(site, listeners);
  return {
    ref,
    weight,
    serving,
    traits: host.traitsOf(serving),
    tasks,
    driver,
    intake: new Intake(),
    activity: new Activity(),
    attempts: samples ? new Attempts(tasks.size, samples) : undefined,
    record: listeners.onEpisode,
    noteStep: listeners.onAttemptStep,
    close: () => driver.close(),
  };
}

/** What the log says of an environment whose own code has no sandbox. */
export function fallbackNotice({ serving, sandbox }: Site): string | undefined {
  if (sandbox || !hostOf(serving).traitsOf(serving).needs.confinement) return undefined;
  return 'sandbox: none, so code that a plugin runs through tuneplane.sandbox runs in a subprocess of that plugin';
}
