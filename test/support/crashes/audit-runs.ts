import { readPages } from '../../../src/client/pages.ts';
import type { PageQuery, RunDetail, StoredEpisode } from '../../../src/contract/api/runs.ts';
import { isFinal } from '../../../src/contract/run-state.ts';
import { type Account, emptyAccount } from './ledger.ts';
import type { Saboteur } from './saboteur.ts';
import type { Site } from './site.ts';
import { ANSWERS, type Submission } from './workload.ts';

/** Each finding is a sentence, which begins with the promise that was broken. */
export type Findings = string[];

const NO_ACCOUNT = emptyAccount();

/** Holds what the server has stored against what submitters and jobs were told. */
export async function auditRuns(site: Site, submissions: Submission[], saboteur: Saboteur): Promise<Findings> {
  const listed = await site.api.runs({ limit: 1000 });
  const findings = submissions.flatMap(({ experiment, runId }) => {
    const ids = listed.filter((run) => run.experiment === experiment).map(({ run_id }) => run_id);
    return ids.length > 1 || (runId && ids[0] !== runId) ? `submissions: ${runId} is stored as [${ids}]` : [];
  });
  for (const { run_id } of listed) {
    const run = await site.api.run(run_id);
    const accounts = site.ledger.accounts.filter(({ runId }) => runId === run_id);
    const [account = NO_ACCOUNT] = accounts;
    const ofRun = [
      ...(accounts.length > 1 ? [`submissions: the job ran ${accounts.length} times`] : []),
      ...auditOutcome(run, account, saboteur),
      ...auditEpisodes(run, account, await all((page) => site.api.episodes(run_id, page))),
      ...(await auditReports(site, run, account)),
      ...(await auditLog(site, run, account, saboteur)),
    ];
    findings.push(...ofRun.map((finding) => `${finding} (${run.operation} ${run_id}, ${run.state}: ${run.reason})`));
  }
  return findings;
}

/** A run outlives the server, the network and its workers. What else ends it must be named, and must have happened. */
function auditOutcome(run: RunDetail, account: Account, saboteur: Saboteur): Findings {
  if (!isFinal(run.state)) return ['stuck: it has not ended'];
  if (run.state === 'succeeded') {
    const lacksDataset = run.operation === 'train' && !run.output_dataset;
    return account.isDone && !lacksDataset ? [] : ['outcome: it succeeded without finishing its work'];
  }
  const lost = (victim: string) =>
    saboteur.kills.some((kill) => kill.runId === run.run_id && kill.victim.startsWith(victim));
  const causes: [boolean, RegExp][] = [
    [lost('runner'), /runner was killed/],
    [lost('episode server'), /episode server died/],
    [lost('plugin') && account === NO_ACCOUNT, /cannot be loaded/],
    [saboteur.filledADiskDuring(run), /disk is full|no space left|command exited/i],
  ];
  const isExplained = causes.some(([happened, words]) => happened && words.test(run.reason ?? ''));
  return isExplained ? [] : ['outcome: nothing that was done to it explains its end'];
}

function auditEpisodes(run: RunDetail, account: Account, stored: StoredEpisode[]): Findings {
  const findings: Findings = [];
  for (const [label, { reward, hasFaulted, steps = 0 }] of account.episodes) {
    const record = stored.find(({ train_step }) => train_step === label);
    if (reward !== undefined && record?.reward !== reward)
      findings.push(`episodes: ${label} was given ${reward}, and is stored with ${record?.reward}`);
    if (hasFaulted && record && record.status !== 'faulted')
      findings.push(`rewards: ${label} faulted, and is stored as ${record.status}`);
    if (run.operation === 'eval' && (record?.steps.length ?? 0) < steps)
      findings.push(`attempts: ${label} took ${steps} steps, and ${record?.steps.length ?? 'none'} are stored`);
  }
  const answers = ANSWERS[run.environment?.split ?? 'train'];
  for (const { train_step: label, task_index, status, reward, steps } of stored) {
    const amounts = steps.map((step) => (step.type === 'text' ? 0 : (step.arguments as { amount: number }).amount));
    const due = amounts.reduce((sum, amount) => sum + amount, answers[task_index] ?? Number.NaN);
    if (reward !== (status === 'scored' ? due : null))
      findings.push(`rewards: ${label} is ${status} with ${reward}, and the verifier gives ${due}`);
  }
  const { scored, faulted, abandoned } = run.episodes;
  if (scored + faulted + abandoned !== stored.length) findings.push("episodes: the run's counts are not its records'");
  const labels = stored.map(({ train_step }) => train_step);
  return [...findings, ...onceEach('episodes', labels, [])];
}

async function auditReports({ api }: Site, { run_id }: RunDetail, { reported }: Account): Promise<Findings> {
  const points = await all((page) => api.metrics(run_id, { ...page, key: 'round' }));
  const samples = await all((page) => api.samples(run_id, page));
  const [values, rounds] = [points.map(({ value }) => value), samples.map(({ sample }) => Object(sample).round)];
  return [...onceEach('metrics', values, reported), ...onceEach('samples', rounds, reported)];
}

/** A line that is still in the pipe is lost to a kill or a full disk. After those, only the lines read back are owed. */
async function auditLog(
  { api }: Site,
  run: RunDetail,
  { printed, logged }: Account,
  saboteur: Saboteur,
): Promise<Findings> {
  let log = '';
  for (let page = { next: 0, more: true, text: '' }; page.more; log += page.text) {
    page = await api.logs(run.run_id, { after: page.next });
  }
  const lines = (log.match(/(?<=^line )\d+(?= \.{500}$)/gm) ?? []).map(Number);
  const isWhole = run.state === 'succeeded' && !saboteur.filledADiskDuring(run);
  const owed = isWhole ? Array.from({ length: printed }, (_, index) => index + 1) : logged;
  const isInOrder = lines.every((line, index) => line >= (lines[index - 1] ?? 0));
  return [...onceEach('log', lines, owed), ...(isInOrder ? [] : ['log: its lines are out of order'])];
}

function onceEach(promise: string, stored: unknown[], owed: unknown[]): Findings {
  const missing = owed.filter((item) => !stored.includes(item));
  const repeated = stored.filter((item, index) => stored.indexOf(item) !== index);
  return [
    ...(missing.length > 0 ? [`${promise}: ${missing} were acknowledged and are missing`] : []),
    ...(repeated.length > 0 ? [`${promise}: ${repeated} are stored more than once`] : []),
  ];
}

async function all<Row extends { seq: number }>(read: (page: PageQuery) => Promise<Row[]>): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const row of readPages(read, 500)) rows.push(row);
  return rows;
}
