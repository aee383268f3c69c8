import type { Run, RunDetail } from '../../contract/api/runs.ts';
import type { Components } from '../../contract/components.ts';
import { ENDPOINT_ROLLOUT_METHOD } from '../../contract/endpoint-methods.ts';
import type { EpisodeRecord, Step } from '../../contract/episode.ts';
import { isCutOff } from '../../contract/generation.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { stringifyJson } from '../../contract/json.ts';
import { formatReference } from '../../contract/reference.ts';
import { isScoredHere, REMOTE_SPLIT_NOTICE } from '../../contract/run-environment.ts';
import { type ChatMessage, publicTask, textOf } from '../../contract/task.ts';
import { formatDuration } from '../../text/duration.ts';
import { alertLines } from './alerts.ts';
import { breakdownTables } from './breakdown.ts';
import { generationFacts } from './generation.ts';
import { ago, facts, inert, oneLine, round, table } from './layout.ts';
import { environmentsText, isMixed, mixTable } from './mix.ts';
import { packagesText } from './packages.ts';
import { reportFacts } from './report.ts';
import { settingsText } from './settings.ts';

const COMPONENTS_SHOWN = 12;
const DIFFERENCES_SHOWN = 4;

export function runTable(runs: Run[], { withUser, empty }: { withUser: boolean; empty: string }): string {
  const differ = runs.some(({ differs = {} }) => Object.keys(differs).length > 0);
  const hasPriorities = runs.some(({ priority }) => priority);
  const rows = runs.map((run) => ({
    run: run.run_id,
    ...(withUser && { user: run.user }),
    experiment: run.experiment,
    operation: operationOf(run),
    state: run.state,
    gpus: run.gpus,
    ...(hasPriorities && { priority: run.priority }),
    environment: isMixed(run) ? `${run.environment?.ref} +${run.environments.length - 1}` : run.environment?.ref,
    reward: run.episodes.mean_reward === null ? null : round(run.episodes.mean_reward),
    submitted: ago(run.created_at),
    ...(differ && { differs: differencesText(run) }),
  }));
  const waits = runs.filter((run) => run.state === 'queued' && run.reason).map((run) => `${run.run_id}: ${run.reason}`);
  return [table(rows, empty), ...waits].join('\n');
}

function differencesText({ differs = {} }: Run): string | null {
  const given = Object.entries(differs).filter(([, value]) => value !== null);
  const more = given.length > DIFFERENCES_SHOWN ? ` +${given.length - DIFFERENCES_SHOWN} more` : '';
  return settingsText(Object.fromEntries(given.slice(0, DIFFERENCES_SHOWN))) + more || null;
}

export function runStatus(run: RunDetail): string {
  const { environment, judge, started_at: started, ended_at: ended } = run;
  const { datasets, volumes, provenance, resources, method_runtime } = specIn(run);
  const summary = facts({
    run: run.run_id,
    state: run.state + (run.exit_code ? ` (exit code ${run.exit_code})` : ''),
    reason: run.reason,
    experiment: `${run.project}/${run.experiment} (${operationOf(run)}), by ${run.submitter ?? run.user}`,
    owner: run.submitter && run.submitter !== run.user ? run.user : null,
    profile: shapeOf(run),
    priority: run.priority || null,
    retries: run.retries ? `${run.retry_number} of ${run.retries} used` : null,
    'retried as': run.retry_pending ? 'a run that is about to be queued' : run.retried_by,
    isolation: run.isolation,
    environment: environment && `${environmentsText(run)}, split ${environment.split}`,
    digest: ofEach(run, ({ digest }) => digest) ?? environment?.digest,
    tasks: ofEach(run, selectionText) ?? selectionText(run.environments?.[0]),
    sweep: run.sweep && `${run.sweep.id}, with ${settingsText(run.sweep.settings)}`,
    episodes: environment && (isScoredHere(environment) ? episodeSummary(run) : REMOTE_SPLIT_NOTICE),
    components: componentMeans(run),
    ...(run.report && reportFacts(run.report)),
    groups:
      run.groups &&
      `${run.groups.without_variance} of the latest ${run.groups.count} have no reward variance (${Math.round(100 * run.groups.share_without_variance)}%)`,
    ...generationFacts(run),
    rescores: run.rescores,
    faults: Object.entries(run.faults)
      .flatMap(([source, faults]) => (faults ? `${source} ${faults}` : []))
      .join(', '),
    rubric: ofEach(run, ({ rubric }) => rubric) ?? run.rubric,
    judge: judge?.requests
      ? `${judge.model}: ${judge.requests} requests (${judge.cached} cached, ${judge.failed} failed), ${judge.prompt_tokens} tokens in, ${judge.completion_tokens} out`
      : null,
    sandbox: run.sandbox?.faults ? `${run.sandbox.faults} requests failed` : null,
    'reads run':
      run.lineage.input_run_id &&
      `${run.lineage.input_run_id}${run.lineage.step === undefined ? '' : `, step ${run.lineage.step}`}`,
    resumes: run.lineage.resumed_from.join(', '),
    'next steps': run.follow_ups
      .map((step, index) => {
        const on = isMixed(run) && run.follow_up_environments[index];
        return `${step}${on ? ` on ${on}` : ''} (${run.follow_up_run_ids[index] ?? 'on success'})`;
      })
      .join(', '),
    datasets: datasets.map(formatReference).join(', '),
    volumes: volumes.map(formatReference).join(', '),
    packages: packagesText(method_runtime?.packages),
    commit:
      provenance.git_commit && `${provenance.git_commit}${provenance.git_dirty ? ', with uncommitted changes' : ''}`,
    'time limit': resources.time_limit_s && formatDuration(resources.time_limit_s),
    published: run.output_dataset,
    submitted: ago(run.created_at),
    duration: started && formatDuration(((ended ? Date.parse(ended) : Date.now()) - Date.parse(started)) / 1000),
    output: run.out_dir,
  });
  const alerts = alertLines(run);
  const tables = [mixTable(run), ...(run.report ? breakdownTables(run.report) : [])].filter(Boolean);
  return [[summary, ...tables].join('\n\n'), ...alerts].join('\n');
}

/** A complete evaluation has a table instead. That of an incomplete one must not pass for a result. */
function componentMeans(run: RunDetail): string {
  const { report, episodes } = run;
  const means = ofEach(run, (one) => componentsText(one.episodes.components)) ?? componentsText(episodes.components);
  if (!report || !means) return means;
  if (report.score === null) return `so far, and not a result: ${means}`;
  return Object.keys(report.components ?? {}).length > 0 ? '' : means;
}

/** One fact for each environment of a mix that has it. Undefined unless the run is a mix. */
function ofEach(run: RunDetail, fact: (one: RunDetail['environments'][number]) => string | null): string | undefined {
  if (!isMixed(run)) return undefined;
  return run.environments.flatMap((one) => (fact(one) ? `${one.ref}: ${fact(one)}` : [])).join('; ');
}

/** A server of release 0.2.0 sends no environments. */
function selectionText(environment: Run['environments'][number] | undefined): string | null {
  const selection = environment?.selection;
  return selection ? `${selection.count} of ${selection.of} selected` : null;
}

export function operationOf({ rescores, operation, method }: Run): string {
  if (rescores) return 'rescore';
  return method === ENDPOINT_ROLLOUT_METHOD ? 'rollout' : operation;
}

export function shapeOf(run: RunDetail): string {
  const { pools } = specIn(run).resources;
  if (pools.length > 1)
    return pools.map((pool) => `${pool.name}=${pool.series ?? 'cpu'}:${pool.nodes * pool.gpus_per_node}`).join(' ');
  return run.gpus > 0 ? `${run.profile}:${run.gpus}` : run.profile;
}

const specIn = (run: RunDetail) => run.spec as unknown as JobSpec;

export function episodeSummary({ episodes }: Run): string {
  const { scored, faulted, abandoned, undecided, unreadable, validation, mean_reward: mean } = episodes;
  const apart = validation
    ? `; ${validation.scored} of them for validation, with ${round(validation.mean_reward ?? 0)}`
    : '';
  const means = mean === null ? apart.slice(2) : `mean reward ${round(mean)}${apart}`;
  const unread = Object.entries({ undecided, unreadable, 'cut off': episodes.cut_off }).flatMap(([name, amount]) =>
    amount ? `${amount} ${name}` : [],
  );
  const outcomes = `${scored} scored${means && ` (${means})`}, ${faulted} faulted, ${abandoned} abandoned`;
  return unread.length > 0 ? `${outcomes}; of these, ${unread.join(' and ')}` : outcomes;
}

export function episodeText(
  {
    seq,
    environment,
    task_index,
    task_id,
    task_group,
    prompt,
    attempt,
    train_step,
    status,
    reward,
    components,
    opening,
    steps,
    finish,
    validation,
    workspace,
    details,
    fault,
    undecided,
    unreadable,
  }: EpisodeRecord & { seq: number },
  namesEnvironment = false,
): string {
  const parts = componentsText(components);
  const lines = [
    prompt === undefined ? '' : `prompt: ${publicTask({ id: task_id, prompt }).prompt}`,
    opening ? messagesText('opening', opening) : '',
    ...steps.map(stepText),
    workspace?.diff && `diff:\n${workspace.diff.trimEnd()}`,
    workspace?.undone && `undone before grading: ${workspace.undone.join(', ')}`,
    parts && `components: ${parts}`,
    details === undefined ? '' : `details: ${stringifyJson(details)}`,
    undecided ? "undecided: the reply used up the verifier's CPU budget, so it scored 0" : '',
    unreadable ? 'unreadable: the verifier fails on this reply every time, although it scores others' : '',
    isCutOff({ steps, finish }) ? 'cut off: it reached a limit on tokens' : '',
    fault ? `fault: the ${fault.source} failed: ${fault.message}` : '',
    fault?.detail?.trimEnd() ?? '',
  ];
  const when = attempt ? `  attempt ${attempt}` : train_step === undefined ? '' : `  step ${train_step}`;
  const heading = `#${seq}  ${namesEnvironment ? `${environment}  ` : ''}task ${task_index} (${task_id})${task_group ? `  in ${task_group}` : ''}${when}${validation ? '  validation' : ''}  ${status}${reward === null ? '' : `, reward ${reward}`}`;
  return inert([heading, ...lines.filter(Boolean)].join('\n').replaceAll('\n', '\n  '));
}

/** A server of release 0.2.0 sends no components. */
function componentsText(components: Components = {}): string {
  const all = Object.entries(components).map(([name, value]) => `${oneLine(name)} ${round(value)}`);
  const more = all.length > COMPONENTS_SHOWN ? [`and ${all.length - COMPONENTS_SHOWN} more, which --json shows`] : [];
  return [...all.slice(0, COMPONENTS_SHOWN), ...more].join(', ');
}

function stepText(step: Step): string {
  const [beside, after] = [step.turn?.text, step.messages];
  return [beside && `text: ${beside}`, actionText(step), after && messagesText('environment', after)]
    .filter(Boolean)
    .join('\n');
}

function messagesText(label: string, messages: ChatMessage[]): string {
  return messages.map(({ role, content }) => `${label} (${role}): ${textOf(content)}`).join('\n');
}

function actionText(step: Step): string {
  if (step.type === 'text')
    return `reply: ${step.text}${step.response === undefined || step.messages ? '' : `\nenvironment: ${step.response}`}`;
  const outcome = step.error
    ? `error: ${step.error.message}`
    : 'result' in step
      ? stringifyJson(step.result)
      : 'no result';
  return `${step.tool_name}(${stringifyJson(step.arguments)}) -> ${outcome}`;
}
