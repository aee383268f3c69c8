import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Check } from '../../contract/api/checks.ts';
import type { Step } from '../../contract/episode.ts';
import { messageOf } from '../../contract/errors.ts';
import { MANIFEST_FILE } from '../../contract/manifest.ts';
import { SPLITS } from '../../contract/operation.ts';
import { checksOf, type Trial, VERIFIER_CHECKS } from '../../diagnosis/checks.ts';
import { Prober } from '../../diagnosis/prober.ts';
import { COSTLY_TASKS, type Played, playShortcuts } from '../../diagnosis/shortcuts/play.ts';
import { shortcutsCheck } from '../../diagnosis/shortcuts/verdict.ts';
import { toolsCheck } from '../../diagnosis/tools-check.ts';
import type { LoadedDriver } from '../../environments/driver.ts';
import { driverOf, isHosted, traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { readEnvironmentFolder, readManifest } from '../../environments/package/read-folder.ts';
import { type EnvironmentSite, loadEnvironment } from '../../episode-server/load.ts';
import type { Environment } from '../../episodes/environment.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import { api } from '../connection/connection.ts';
import { checklist, count } from '../output/layout.ts';
import { type CommandResult, note } from '../output/result.ts';
import { authorsAccess, scorerAtHand } from './authors-access.ts';
import { publishedCopiesOf } from './published-copies.ts';
import { type StagedSite, stageFolder } from './stage-folder.ts';

const NO_JUDGE = 'This check does not use a judge. Try the rubric with "tp rubric try".';
const ACKNOWLEDGED = `${MANIFEST_FILE} lists it under "checks.skip".`;
/** An environment with a rubric does not load without a scorer. With no judge at hand, it is loaded only for its tools. */
const UNUSED_SCORER = { url: '', token: undefined };

export interface CheckFlags {
  limit?: number;
  save?: boolean;
}

/** Probes a folder's verifier with each split's tasks, confined as a run would have it. */
export async function checkFolder(dir: string, { limit, save }: CheckFlags): Promise<CommandResult> {
  const { manifest } = readManifest(dir);
  return withTemporaryFolder(tmpdir(), async (workDir) => {
    const sites = isHosted(driverOf(manifest)) ? await stageFolder(dir, workDir, SPLITS) : undefined;
    const folder = sites?.[0].folder ?? (await readEnvironmentFolder(dir));
    // Checks can take minutes, so a folder that was never pushed is refused before them.
    const copies = save ? await publishedCopiesOf(dir, folder) : [];
    const skipsShortcuts = manifest.checks?.skip.includes('shortcuts') ?? false;
    const checks = sites
      ? [...(await runChecks(sites, workDir, { limit, skipsShortcuts })), columnsCheck(sites[0])]
      : skipped(
          ['plugins', ...VERIFIER_CHECKS, 'shortcuts', 'columns'],
          `With the protocol ${manifest.protocol}, it is not scored here.`,
        );
    try {
      for (const { ref, digest } of copies)
        await (await api()).saveChecks({ ref, digest, limit: limit || undefined, checks });
    } catch (error) {
      note(`${checklist(checks)}\nThese results were not saved.`);
      throw error;
    }
    return resultOf(
      manifest.name,
      checks,
      copies.map(({ ref }) => ref),
    );
  });
}

function resultOf(name: string, checks: Check[], savedWith: string[]): CommandResult {
  const failed = checks.filter(({ status }) => status === 'failed').map((check) => check.name);
  const verdict = checks.some(({ status }) => status === 'passed')
    ? 'passes every check that applies'
    : 'was not tested, as no check applies';
  const summary = `${name} ${failed.length > 0 ? `fails ${failed.join(', ')}` : verdict}.`;
  const saved = savedWith.map((ref) => `The results are saved with ${ref}.`);
  return {
    json: { name, ok: failed.length === 0, checks, saved_with: savedWith },
    text: [checklist(checks), summary, ...saved].join('\n'),
    failed: failed.length > 0,
  };
}

function columnsCheck({ unserved }: StagedSite): Check {
  return unserved.length > 0
    ? { name: 'columns', status: 'failed', message: unserved.join('\n') }
    : { name: 'columns', status: 'passed', message: 'No column that looks like part of the question is left out.' };
}

async function runChecks(
  sites: [StagedSite, ...StagedSite[]],
  workDir: string,
  { limit, skipsShortcuts }: { limit?: number; skipsShortcuts: boolean },
): Promise<Check[]> {
  const { serving } = sites[0];
  const { rubric } = traitsOf(serving).needs;
  const isJudged = rubric !== undefined;
  const scorer = isJudged && !skipsShortcuts ? await scorerAtHand(rubric) : undefined;
  let whyNoShortcuts = skipsShortcuts ? ACKNOWLEDGED : typeof scorer === 'string' ? scorer : undefined;
  const judged = { ...sites[0], rubricScorer: typeof scorer === 'object' ? scorer : UNUSED_SCORER };
  const { close, ...access } = await authorsAccess(isJudged ? judged : sites[0], workDir);
  const trials: Trial[] = [];
  const played: Played[] = [];
  let described: Pick<LoadedDriver, 'tools' | 'toolProblems'> = { tools: [] };
  try {
    for (const site of isJudged ? [judged] : sites) {
      const environment = await load({ ...site, ...access, scratchDir: join(site.scratchDir, site.serving.split) });
      if (typeof environment === 'string')
        return [
          { name: 'plugins', status: 'failed', message: environment },
          ...skipped(
            [...VERIFIER_CHECKS, 'shortcuts', ...(traitsOf(serving).hasTools ? ['tools'] : [])],
            'The plugins do not load.',
          ),
        ];
      described = environment.driver;
      try {
        if (isJudged && whyNoShortcuts) break;
        const tried = await tryTasks(environment, isJudged ? Math.min(limit || COSTLY_TASKS, COSTLY_TASKS) : limit);
        for (const trial of tried) trials.push(trial);
        if (isJudged) whyNoShortcuts = judgeFailure(tried);
        if (!whyNoShortcuts) played.push(...(await playShortcuts(environment, tried)));
      } finally {
        await environment.close();
      }
    }
  } finally {
    await close();
  }
  const plugins: Check = {
    name: 'plugins',
    status: 'passed',
    message: `They load, with ${count(described.tools.length, 'tool')}.`,
  };
  return [
    plugins,
    ...(isJudged
      ? skipped(VERIFIER_CHECKS, NO_JUDGE)
      : checksOf(trials, serving.reward_range, traitsOf(serving).needsToolCall)),
    ...(whyNoShortcuts ? skipped(['shortcuts'], whyNoShortcuts) : [shortcutsCheck(played)]),
    ...(traitsOf(serving).hasTools ? [toolsCheck(described)] : []),
  ];
}

function judgeFailure(trials: Trial[]): string | undefined {
  const faults = trials.flatMap(({ wrong }) => (typeof wrong === 'number' ? [] : wrong));
  const [fault] = faults;
  if (!fault || faults.length < trials.length) return undefined;
  return `The judge scored nothing: ${fault.detail ?? fault.message}\nTry it with "tp rubric try".`;
}

function load(site: EnvironmentSite) {
  return loadEnvironment(site, { onNotice: note, onEpisode: () => {} }).catch(messageOf);
}

function tryTasks(environment: Environment, limit = 0): Promise<Trial[]> {
  const { tasks, serving } = environment;
  const prober = new Prober(environment);
  const amount = Math.min(limit || tasks.size, tasks.size);
  const indexes = Array.from({ length: amount }, (_, position) => Math.floor((position * tasks.size) / amount));
  note(`Trying ${amount} of ${count(tasks.size, `${serving.split} task`)}.`);
  const inTurn = pLimit(availableParallelism());
  const tryTask = async (index: number): Promise<Trial> => {
    const probe = await prober.probe(tasks.at(index));
    const steps: Step[] = probe.reference?.steps ?? [{ type: 'text', text: '' }];
    return {
      ...probe,
      split: serving.split,
      repeats: [probe.reference?.result ?? probe.empty, await prober.play(probe.task, steps)],
    };
  };
  return Promise.all(indexes.map((index) => inTurn(tryTask, index)));
}

function skipped(names: string[], message: string): Check[] {
  return names.map((name) => ({ name, status: 'skipped', message }));
}
