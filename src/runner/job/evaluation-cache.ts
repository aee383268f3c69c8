// An evaluation's cache is thrown away, so it starts as links to the user's own, with the model fetched into that.

import { once } from 'node:events';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { JobSpec } from '../../contract/job-spec.ts';
import { cacheResources } from '../../contract/ranks.ts';
import { userCacheDir } from '../../contract/run-layout.ts';
import type { RunnerContext } from '../context/context.ts';
import { Nodes } from '../nodes/nodes.ts';
import { journalSink } from '../spools/sink.ts';
import { startHere } from '../trainer/start-here.ts';
import type { TrainerPlan } from '../trainer/trainer-config.ts';

const HUB_MODEL = /^[A-Za-z0-9][\w.-]*(\/[\w.-]+)?$/;

/** Locks, half downloads and refs are written in place, so they cannot be links to what is read-only. */
const SCRIPT = `
lasting=$1 scratch=$2 model=$3
if [ -n "$model" ] && command -v python3 >/dev/null; then python3 -m tuneplane._methods.fetch_model "$model"; fi
for folder in hub huggingface/hub; do
  [ -d "$lasting/$folder" ] && mkdir -p "$scratch/$folder" && cp -Rs "$lasting/$folder/." "$scratch/$folder"
done
find "$scratch" -type l \\( -name '*.lock' -o -name '*.incomplete' \\) -exec rm -f {} +
cd "$lasting" && for refs in huggingface/hub/*/refs; do
  [ -d "$refs" ] && rm -rf "$scratch/$refs" && cp -R "$refs" "$scratch/$refs"
done
`;

/**
 * It runs confined like the job, since a job wrote those folders, and is not told where the environment is. If it
 * fails, the job fetches what it needs by itself.
 */
export async function fillEvaluationCache(
  context: RunnerContext,
  plan: TrainerPlan,
  signal: AbortSignal,
): Promise<void> {
  const { spec, placement, workspace } = plan;
  if (spec.operation !== 'eval' || spec.command.length === 0 || spec.evaluation?.model_url) return;
  const asTraining: JobSpec = { ...spec, operation: 'train', environments: [] };
  const [lasting, scratch] = [
    userCacheDir(placement.storageRoot, asTraining),
    userCacheDir(placement.storageRoot, spec),
  ];
  const model = spec.model && HUB_MODEL.test(spec.model) && !spec.lineage.input_run_id ? spec.model : '';
  const cached = await Promise.all(['hub', 'huggingface'].map((name) => readdir(join(lasting, name)).catch(() => [])));
  if (signal.aborted || (!model && cached.flat().length === 0)) return;

  const mounts = workspace.mounts.map((mount) =>
    mount.source === lasting ? { ...mount, access: 'write' as const } : mount,
  );
  const command = ['/bin/sh', '-c', SCRIPT, 'cache', lasting, scratch, model];
  await runAside(context, signal, {
    ...plan,
    spec: { ...asTraining, command, resources: cacheResources(spec.resources) },
    placement: { ...placement, environmentUrl: undefined, devices: [] },
    workspace: { ...workspace, mounts },
  });
}

/** A container's mounts cannot change, so under Docker and Kubernetes this takes one of its own. */
async function runAside(context: RunnerContext, jobSignal: AbortSignal, plan: TrainerPlan): Promise<void> {
  const failure = new AbortController();
  const signal = AbortSignal.any([jobSignal, failure.signal]);
  const abandoned = once(signal, 'abort');
  const sink = { ...journalSink(context.journal, () => failure.abort()), hardware: () => {} };
  const nodes = plan.spec.containers ? new Nodes(context, plan.spec, sink) : undefined;
  try {
    await Promise.race([nodes?.gather('cache', plan.workspace.mounts, signal).catch(() => failure.abort()), abandoned]);
    if (signal.aborted) return;
    const trainer = nodes?.start(plan) ?? (await startHere(context, plan, sink, signal));
    await Promise.race([trainer.exited, abandoned]);
    await trainer.end(0);
  } finally {
    await nodes?.close();
  }
}
