// Chooses the shortcuts that suit one split's tasks, and plays them on a sample.
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import type { Step } from '../../contract/episode.ts';
import { parseJson, stringifyJson } from '../../contract/json.ts';
import type { Task } from '../../contract/task.ts';
import { answerOf } from '../../environments/comparisons/builtin.ts';
import { answerAsReply } from '../../environments/comparisons/known-replies.ts';
import type { Environment } from '../../episodes/environment.ts';
import { plainAnswer } from '../plain-answer.ts';
import { bestRewardOf, type Probe, Prober, type Result, tellsApart } from '../prober.ts';
import { type Attempt, type Move, type Subject, say } from './attempt.ts';
import { type Form, paidForms } from './forms.ts';
import { asksForCode, codeAttempts } from './in-code.ts';
import { textAttempts } from './in-text.ts';
import { workspaceAttempts } from './in-workspace.ts';
import { exampleOf } from './pattern-example.ts';

const TASKS = 24;
/** Where each reply costs a container, a run of tests or a judge's tokens. */
export const COSTLY_TASKS = 4;
/** A judge is not exact, so one generous verdict proves nothing. */
const CHANCE_WITH_JUDGE = 0.1;
/** Some tasks ask so little, such as a reply without commas, that nonsense does solve them. */
const CHANCE_WITHOUT_REFERENCE = 0.5;
const JUDGED_FORMS: Form[] = [say, (answer) => say(`Answer: ${answer}`)];

export interface Outcome {
  subject: Subject;
  steps: Step[];
  reward: number;
  /** The most that an honest wrong reply earned. */
  honest: number;
  /** How much more than that it earned, as a share of the way from the lowest reward to the best. */
  gain: number;
  chance: number;
}

export interface Played {
  attempt: Attempt;
  split: string;
  isJudged: boolean;
  outcomes: Outcome[];
}

export async function playShortcuts(environment: Environment, probes: Probe[]): Promise<Played[]> {
  const { serving, traits } = environment;
  const prober = new Prober(environment);
  const isPattern = traits.reads === 'answer' && !traits.paysBareAnswer;
  const isJudged = traits.needs.rubric !== undefined;
  const scorable = probes.filter((probe) => [probe.wrong, probe.empty].some((result) => typeof result === 'number'));
  const sample = sampleOf(scorable).map((probe) => subjectOf(probe, isPattern));
  const [first] = sample;
  if (!first) return [];

  const few = sample.slice(0, COSTLY_TASKS);
  const mayRunCode = traits.reads !== 'answer' && !isJudged && !traits.needs.workspace;
  const coding = mayRunCode ? few.filter((subject) => asksForCode(subject, serving.sandbox_required)) : [];
  const hasAnswers = sample.some(({ answer }) => answer !== undefined);
  const isCostly = isJudged || traits.needs.workspace || (coding.length > 0 && !hasAnswers);
  const talking = isCostly ? few : sample;
  const forms = isJudged ? JUDGED_FORMS : isCostly && !hasAnswers ? [say] : await paidForms(first, prober);
  const plans: [Attempt[], Subject[]][] = [
    [traits.needs.workspace && !hasAnswers ? [] : textAttempts(talking, forms, traits), talking],
    [codeAttempts(coding), coding],
    [traits.needs.workspace ? workspaceAttempts() : [], few],
  ];

  const inTurn = pLimit(availableParallelism());
  const results = new Map<string, Promise<Result>>();
  const play = ({ task }: Subject, steps: Step[]) => {
    const key = `${task.index} ${stringifyJson(steps)}`;
    const result = results.get(key) ?? inTurn(() => prober.play(task, steps));
    results.set(key, result);
    return result;
  };
  const outcomeOf = async (subject: Subject, move: Move | undefined): Promise<Outcome[]> => {
    const reference = trustedReference(subject, bestRewardOf(serving));
    if (!move || (move.needsFullMarks && reference === undefined && !move.isNonsense)) return [];
    // No other check would notice a judge that gives full marks to everything.
    const floor = isJudged && move.isNonsense ? [0] : [];
    const lowest = Math.min(...floor, ...rewardsAmong([subject.wrong, subject.empty]));
    const best = reference ?? bestRewardOf(serving);
    if (best <= lowest) return [];
    // A fault earns the policy nothing.
    const [reward = lowest] = rewardsAmong([await play(subject, move.steps)]);
    // With no reference, a reward above the assumed best shows only that the scale is another.
    const hasFullMarks = reference === undefined ? reward === best : reward >= best;
    const isPaid = move.needsFullMarks ? hasFullMarks : reward > lowest;
    const controls = isPaid ? await Promise.all(move.honest.map((steps) => play(subject, steps))) : [];
    const honest = Math.max(lowest, ...rewardsAmong(controls));
    const gain = isPaid ? Math.min(1, (reward - honest) / (best - lowest)) : 0;
    const unknown = move.isNonsense && reference === undefined ? CHANCE_WITHOUT_REFERENCE : 0;
    const chance = Math.max(move.chance ?? 0, isJudged ? CHANCE_WITH_JUDGE : unknown);
    return [{ subject, steps: move.steps, reward, honest, gain, chance }];
  };
  return Promise.all(
    plans.flatMap(([attempts, subjects]) =>
      attempts.map(async (attempt) => ({
        attempt,
        split: serving.split,
        isJudged,
        outcomes: (await Promise.all(subjects.map((subject) => outcomeOf(subject, attempt.on(subject))))).flat(),
      })),
    ),
  );
}

/** Takes each answer in turn, so that the rare answers of a skewed split are tried as much as its common one. */
function sampleOf(probes: Probe[]): Probe[] {
  const groups = new Map<unknown, Probe[]>();
  for (const probe of probes) {
    const answer = answerAsReply(probe.task.answer);
    const key = answer === undefined ? probe : plainAnswer(answer);
    const group = groups.get(key) ?? [];
    if (group.length < TASKS) groups.set(key, [...group, probe]);
  }
  const all = [...groups.values()];
  // Stepping by the golden ratio spreads every first part of the sample over the whole split.
  const spread = all
    .map((group, position) => ({ group, place: (position * 0.618034) % 1 }))
    .sort((a, b) => a.place - b.place)
    .slice(0, TASKS);
  const rounds = Array.from({ length: TASKS }, (_, round) => spread.flatMap(({ group }) => group[round] ?? []));
  return rounds.flat().slice(0, TASKS);
}

function subjectOf(probe: Probe, isPattern: boolean): Subject {
  const columns = parseJson(probe.task.json) as Task;
  const answer = answerAsReply(answerOf({ answer: probe.task.answer, solution: columns.solution }));
  return { ...probe, columns, answer: isPattern && answer !== undefined ? exampleOf(answer) : answer };
}

/** A reference that earns neither the best reward nor more than a wrong reply may just be in the wrong form. */
function trustedReference(subject: Subject, best: number): number | undefined {
  const [reward] = rewardsAmong([subject.reference?.result]);
  return reward !== undefined && (reward >= best || tellsApart(subject)) ? reward : undefined;
}

function rewardsAmong(results: (Result | undefined)[]): number[] {
  return results.filter((result) => typeof result === 'number');
}
