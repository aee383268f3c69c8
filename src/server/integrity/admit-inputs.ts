import { existsSync } from 'node:fs';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { type FoundTask, INSIDE } from '../../tasks/fingerprints/index.ts';
import { shellWord } from '../../text/shell.ts';
import { printsFile, printsKey, tasksIn } from '../archives/prints.ts';
import { placeInSplit } from '../archives/splits.ts';
import { now } from '../db/ordering.ts';
import { mayEvaluate } from '../registry/shares.ts';
import type { Services } from '../services/services.ts';
import { sourcesOf } from './sources.ts';

/** Refuses a training job that is given the eval tasks of one of its environments by another way. */
export async function requireNoEvalTasks(services: Services, spec: JobSpec): Promise<void> {
  if (spec.rescores) return;
  for (const environment of servedEnvironments(spec)) {
    if (environment.serving.split === 'train') await requireNoEvalTasksOf(services, spec, environment);
  }
}

async function requireNoEvalTasksOf(services: Services, spec: JobSpec, environment: ServedEnvironment): Promise<void> {
  const { db, home } = services;
  const tasksKey = printsKey(environment.digest, 'eval');
  if (!existsSync(printsFile(home, tasksKey))) return;
  const ref = formatReference(environment);
  for (const { label, of, prints } of await sourcesOf(services, spec, now(), now())) {
    const isPackage = of.kind === 'run';
    // The push has judged the environment's own split. A preview through the API may name a package that is not here.
    if (prints === printsKey(environment.digest, 'train') || (isPackage && !existsSync(printsFile(home, prints))))
      continue;
    const found = await tasksIn(home, prints, tasksKey);
    if (!found[0]) continue;
    if (of.kind === 'environment') {
      const first = (await mayEvaluate(db, spec.user, environment)) ? found[0] : undefined;
      throw leakWithinMix(label, environment, found.length, first);
    }
    const { path, line } = found[0];
    const others = [...new Set(found.map((task) => task.path))].filter((other) => other !== path);
    const then = isPackage ? 'put it in place of the original' : 'push it in place of the original';
    const remedy = path.includes(INSIDE)
      ? `Unpack the archive, filter that file with "tp env filter ${ref} <file>", pack it again`
      : `Make a copy without them with "tp env filter ${ref} ${shellWord(path)}"`;
    throw new TrainplaneError(
      'split_overlap',
      `${path} in ${label} holds eval tasks of ${ref}, the first at line ${line}` +
        `${others.length > 0 ? `, and so ${others.length > 1 ? 'do' : 'does'} ${others.slice(0, 5).join(', ')}` : ''}: ${found.length} in all. ` +
        `Training on them would spoil the score. ${remedy}, and ${then}.`,
    );
  }
}

/** The place of a copy would show a held-out task, so `first` is only for a user who may evaluate on them. */
function leakWithinMix(label: string, evaluated: ServedEnvironment, count: number, first?: FoundTask): TrainplaneError {
  const ref = formatReference(evaluated);
  const example = first ? `, such as eval task ${first.taskIndex} in ${placeInSplit(first)}` : '';
  return new TrainplaneError(
    'split_overlap',
    `In this mix, ${label} holds ${count} of the eval tasks of ${ref}${example}. Training on them would spoil its score. ` +
      `Leave one of the two out, or push a version without them. "tp env filter ${ref} <task file>" makes such a copy ` +
      'of a task file, and a source needs other settings.',
  );
}
