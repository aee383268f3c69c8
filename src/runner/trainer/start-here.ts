import { messageOf } from '../../contract/errors.ts';
import type { Confinement } from '../../contract/isolation.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { writeJsonFile } from '../../files/json-file.ts';
import { freePort, LOOPBACK } from '../../isolation/listen.ts';
import type { RunnerContext } from '../context/context.ts';
import type { TrainerSink } from '../spools/sink.ts';
import { prepareGpus } from './prepare-gpus.ts';
import { NodeTrainer, type Trainer } from './trainer.ts';
import { type TrainerPlan, trainerConfig } from './trainer-config.ts';

/** Runs the plan's command on the runner's own machine. */
export async function startHere(
  context: RunnerContext,
  plan: TrainerPlan,
  sink: TrainerSink,
  signal: AbortSignal,
): Promise<Trainer> {
  const node = { rank: 0, isWholeJob: true, rendezvous: { address: LOOPBACK, port: await freePort() } };
  const config = trainerConfig(context, plan, node);
  await prepareGpus(config, context.layout.scratch, sink, signal);
  const trainer = new NodeTrainer(config, context.layout.scratch, sink);
  trainer.tree.confined
    .then(() => writeJsonFile(context.anchorsFile, trainer.tree.anchors()))
    .catch((error) => sink.interrupt('failed', `The runner's folder cannot be written: ${messageOf(error)}.`));
  return trainer;
}

/** How all that the runner itself starts is confined. */
export function confinementFor(
  { config, journal }: RunnerContext,
  { isolation, runtime }: JobSpec,
): Confinement | undefined {
  if (isolation === 'container') return config.confinement;
  if (isolation === 'none') {
    journal.notice(
      'isolation: none. This job can read all that the server can, held-out tasks included. Install bubblewrap to confine it.',
    );
    return undefined;
  }
  if (!config.confinement) throw new Error('This job was admitted to run confined, and bubblewrap no longer works.');
  return { ...config.confinement, hidden: [...config.confinement.hidden, ...runtime.hidden] };
}
