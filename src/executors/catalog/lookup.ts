import { TrainplaneError } from '../../contract/errors.ts';
import type { Capabilities, ExecutorDefinition } from '../definition.ts';
import { EXECUTORS } from './list.ts';

export function definitionOf(executor: string): ExecutorDefinition {
  const definition = EXECUTORS.find(({ name }) => name === executor);
  if (definition) return definition;
  // The settings accept only known names, so this one comes from a run that another release stored.
  throw new TrainplaneError(
    'profile_invalid',
    `This server has no executor "${executor}". Use the release of Trainplane that admitted the run.`,
  );
}

/** Takes a profile, or a job's resources. */
export function capabilitiesOf({ executor }: { executor: string }): Capabilities {
  return definitionOf(executor).capabilities;
}
