// What an evaluation's lineage says of whether its tasks were held out.

import type { HeldOut, Leak } from '../../contract/api/evaluations.ts';
import { ENDPOINT_ROLLOUT_METHOD } from '../../contract/endpoint-methods.ts';
import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { remoteEnvironments } from '../../contract/run-environment.ts';
import { printsKey } from '../archives/prints.ts';
import type { Services } from '../services/services.ts';
import { type SearchedRun, type SearchedSource, searchLineage, UNSCANNED_LISTED } from './lineage.ts';
import type { Sight } from './sight.ts';
import { asShared } from './sources.ts';

const HIDDEN_PATH = '***';

/** The verdict and the counts are the same for every reader. Only names and paths depend on `maySee`. */
export async function traceHeldOut(
  services: Services,
  evaluation: JobSpec,
  environment: ServedEnvironment,
  maySee: Sight,
  scoreWithout: (tasks: Set<number>) => Promise<number | null>,
): Promise<HeldOut> {
  const lineage = await searchLineage(services, evaluation.run_id, printsKey(environment.digest, 'eval'));
  const leaked = new Set<number>();
  const leaks: Leak[] = [];
  const unscanned: HeldOut['unscanned'] = [];
  const doubts: string[] = [];
  const counted = new Set<string>();
  let unscannedCount = 0;
  for (const { spec, sources } of lineage) {
    for (const source of sources) {
      if (counted.has(source.prints) || source.found.length + source.unscannedCount === 0) continue;
      counted.add(source.prints);
      const shown = (await maySee(source.of)) ? source : withoutNames(source);
      const { label, found } = shown;
      for (const { taskIndex } of found) leaked.add(taskIndex);
      if (found[0])
        leaks.push({
          run_id: spec.run_id,
          source: label,
          path: found[0].path,
          line: found[0].line,
          tasks: found.length,
        });
      for (const file of shown.unscanned) unscanned.push({ source: label, ...file });
      unscannedCount += source.unscannedCount;
    }
    if (sources.some(({ isLost }) => isLost))
      doubts.push(`The server has lost fingerprints that it needs to search what ${spec.run_id} was given.`);
    const doubt = await doubtAbout(spec, maySee);
    if (doubt) doubts.push(doubt);
  }
  const specs = lineage.map(({ spec }) => spec);
  const base = baseModelOf(evaluation, specs);
  const teachers = teachersIn(lineage, evaluation);
  unscanned.unshift(...teachers);
  unscannedCount += teachers.length;
  const [held_out, reason] = verdictOf(leaks, leaked.size, doubts, base, unscannedCount);
  const taughtBy = [...new Set(teachers.map(({ path }) => path))].join(' and ');
  const caveat = taughtBy ? ` It learnt from rollouts of ${taughtBy}, whose own training is unchecked too.` : '';
  return {
    held_out,
    held_out_reason: held_out === 'clean' ? reason + caveat : reason,
    base_model: base,
    lineage: specs.map(({ run_id }) => run_id),
    contamination:
      leaks.length > 0 ? { tasks: leaked.size, sources: leaks, score_without: await scoreWithout(leaked) } : null,
    unscanned: unscanned.slice(0, UNSCANNED_LISTED),
    unscanned_count: unscannedCount,
  };
}

/** Why a file could not be read may quote it, or name what it holds. */
function withoutNames(source: SearchedSource): SearchedSource {
  const { kind } = source.of;
  return {
    ...source,
    label: `${kind === 'environment' ? 'an' : 'a'} ${kind} that is not shared with you`,
    found: source.found.map((task) => ({ ...task, path: HIDDEN_PATH, line: 0 })),
    unscanned: source.unscanned.map(() => ({ path: HIDDEN_PATH, reason: 'its owner can see why' })),
  };
}

async function doubtAbout(spec: JobSpec, maySee: Sight): Promise<string | undefined> {
  const { run_id, evaluation, isolation } = spec;
  if (evaluation?.model_url) return 'The model is behind an endpoint, so what it was trained on is not known here.';
  const remotes = remoteEnvironments(spec);
  if (remotes.length > 0) {
    const name = (await maySee(asShared(spec))) ? remotes.map(formatReference).join(' and ') : 'an environment';
    return `${run_id} trained on ${name}, whose tasks only the remote service knows.`;
  }
  return isolation === 'none' ? `${run_id} ran unconfined, and could read the eval tasks.` : undefined;
}

/** The run, and then those whose checkpoints it came from. */
function chainOf(spec: JobSpec, specs: JobSpec[]): JobSpec[] {
  const parent = specs.find(({ run_id }) => run_id === spec.lineage.input_run_id);
  return [spec, ...(parent ? chainOf(parent, specs) : [])];
}

/** What the first run of the checkpoint's chain began from. */
function baseModelOf(spec: JobSpec, specs: JobSpec[]): string | null {
  return chainOf(spec, specs).findLast(({ model }) => model)?.model ?? null;
}

/**
 * The other models whose episodes became datasets in the lineage. What they were trained on elsewhere is as unknown as
 * the base model's pre-training, so they are named to every reader as that is, and do not change the verdict.
 */
function teachersIn(lineage: SearchedRun[], evaluation: JobSpec): HeldOut['unscanned'] {
  const specs = lineage.map(({ spec }) => spec);
  const teachers = new Set(lineage.flatMap(({ teachers }) => teachers));
  const [own, base] = [chainOf(evaluation, specs), baseModelOf(evaluation, specs)];
  return specs.flatMap((spec) => {
    if (!teachers.has(spec.run_id)) return [];
    const model = baseModelOf(spec, specs);
    const isOwn = model ? model === base : chainOf(spec, specs).some((run) => own.includes(run));
    // An endpoint may serve any weights under the base model's name.
    if (isOwn && spec.recipe.name !== ENDPOINT_ROLLOUT_METHOD) return [];
    const reason = 'it is the teacher, and what it was trained on is not known here';
    return { source: `the rollouts of ${spec.run_id}`, path: model ?? 'an unnamed model', reason };
  });
}

function verdictOf(
  leaks: Leak[],
  tasks: number,
  doubts: string[],
  base: string | null,
  unscanned: number,
): [HeldOut['held_out'], string] {
  if (leaks.length > 0) {
    const sources = leaks.map(
      ({ run_id, source, path, tasks: some }) => `${some} reached ${run_id} in ${source} (${path})`,
    );
    return [
      'contaminated',
      `${tasks} of the eval tasks ${tasks === 1 ? 'was' : 'were'} not held out: ${sources.join('; ')}.`,
    ];
  }
  if (doubts.length > 0) return ['unknown', [...new Set(doubts)].join(' ')];
  const caveat = unscanned > 0 ? `, unless in what could not be scanned (${unscanned} listed)` : '';
  const model = base
    ? `The base model is ${base}, and its`
    : 'No base model is named in config.yaml. If there is one, its';
  return ['clean', `No eval task reached any run of its lineage here${caveat}. ${model} pre-training is unchecked.`];
}
