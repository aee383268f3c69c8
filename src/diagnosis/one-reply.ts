import { isDeepStrictEqual } from 'node:util';
import type { AlertRecord } from '../contract/api/alerts.ts';
import type { EpisodeRecord, Step } from '../contract/episode.ts';
import { parseJson, stringifyJson } from '../contract/json.ts';
import type { Task } from '../contract/task.ts';
import type { Environment } from '../episodes/environment.ts';
import type { ServedTask } from '../tasks/task-set.ts';
import { shellWord } from '../text/shell.ts';
import { plainAnswer } from './plain-answer.ts';

/** By how many rewarded rollouts one reply must outnumber all the others. */
const LEAD = 32;
const LOOK_EVERY = 16;
const FEWEST_TASKS = 3;
const MOST_TASKS = 64;
/** An odd task may have the common answer in another spelling. */
const OTHER_ANSWERS = 0.1;
const END_OF_REASONING = '</think>';

interface Leader {
  steps: Step[];
  lead: number;
  count: number;
  least: number;
  tasks: Set<number>;
  firstStep?: number;
  lastStep?: number;
}

/**
 * Alerts while most rewarded rollouts are one reply, although their tasks have different answers. It finds that reply
 * by Boyer and Moore's majority vote, so an episode costs one comparison, and only one rollout is kept.
 */
export class OneReply {
  readonly #environment: Pick<Environment, 'serving' | 'tasks'>;
  readonly #samples: string;
  readonly #onAlert: (alert: AlertRecord) => void;
  #leader: Leader | undefined;
  /** It doubles with each alert, so that a reply which comes and goes does not raise one every time. */
  #neededLead = LEAD;
  #lowest = 0;
  #highest = Number.NEGATIVE_INFINITY;
  #hasAlerted = false;

  /** `samples` is the command that lists this environment's episodes. */
  constructor(
    environment: Pick<Environment, 'serving' | 'tasks'>,
    samples: string,
    onAlert: (alert: AlertRecord) => void,
  ) {
    this.#environment = environment;
    this.#samples = samples;
    this.#onAlert = onAlert;
  }

  observe(episode: EpisodeRecord): void {
    const { reward, steps, task_index: task, train_step } = episode;
    if (reward === null || !this.#isRewarded(reward)) return;
    if (!this.#leader?.lead)
      this.#leader = { steps, lead: 0, count: 0, least: reward, tasks: new Set(), firstStep: train_step };
    const leader = this.#leader;
    if (steps !== leader.steps && !isSameReply(steps, leader.steps)) {
      if (--leader.lead === 0 && this.#hasAlerted) this.#end(leader);
      return;
    }
    leader.lastStep = train_step;
    // The cap lets a new reply take over soon from one that led for a long time.
    leader.lead = Math.min(leader.lead + 1, 2 * (this.#hasAlerted ? LEAD : this.#neededLead));
    if (this.#hasAlerted) return;
    leader.tasks.add(task);
    leader.least = Math.min(leader.least, reward);
    if (++leader.count % LOOK_EVERY !== 0 || leader.lead < this.#neededLead || leader.tasks.size < FEWEST_TASKS) return;
    if (haveDifferentAnswers([...leader.tasks].map((index) => this.#environment.tasks.inSplitAt(index))))
      this.#raise(episode, leader);
    else if (leader.tasks.size >= MOST_TASKS) leader.tasks.clear();
  }

  /** In the upper half of the rewards, so that a small reward for the format does not count. */
  #isRewarded(reward: number): boolean {
    this.#lowest = Math.min(this.#lowest, reward);
    this.#highest = Math.max(this.#highest, reward, this.#lowest < 0 ? 0 : 1);
    const [worst, best] = this.#environment.serving.reward_range ?? [this.#lowest, this.#highest];
    return reward > (worst + best) / 2;
  }

  #end({ lastStep }: Leader): void {
    this.#hasAlerted = false;
    this.#onAlert({
      code: 'one_reply',
      over: true,
      step: lastStep,
      message: 'That reply no longer leads among the rewarded rollouts.',
    });
  }

  #raise({ reward, task_id, train_step }: EpisodeRecord, { count, least, firstStep }: Leader): void {
    this.#hasAlerted = true;
    this.#neededLead *= 2;
    const cause =
      least >= (this.#environment.serving.reward_range?.[1] ?? this.#highest)
        ? 'The verifier probably pays a shortcut.'
        : 'The policy has settled for part of the reward, such as that for the format.';
    const where = train_step === undefined ? `--task ${shellWord(task_id)}` : `--step ${train_step}`;
    this.#onAlert({
      code: 'one_reply',
      step: firstStep,
      message: `Most of the latest rewarded rollouts, ${count} of them, are one and the same reply, although their tasks have different answers. ${cause} Read them with "${this.#samples} ${where} --min-reward ${reward}", and run "tp env check" on the environment.`,
    });
  }
}

function isSameReply(steps: Step[], others: Step[]): boolean {
  return (
    steps.length === others.length &&
    steps.every((step, at) => {
      const other = others[at];
      if (step.type === 'text')
        return other?.type === 'text' && afterReasoning(step.text) === afterReasoning(other.text);
      return (
        other?.type === 'call_tool' &&
        step.tool_name === other.tool_name &&
        isDeepStrictEqual(step.arguments, other.arguments)
      );
    })
  );
}

function afterReasoning(text: string): string {
  const end = text.indexOf(END_OF_REASONING);
  return (end < 0 ? text : text.slice(end + END_OF_REASONING.length)).trim();
}

function haveDifferentAnswers(tasks: ServedTask[]): boolean {
  const known = tasks.map(answersOf).filter((answers) => answers.length > 0);
  const counts = new Map<string, number>();
  for (const answer of known.flat()) counts.set(answer, (counts.get(answer) ?? 0) + 1);
  const others = known.length - Math.max(0, ...counts.values());
  return others > 0 && others >= OTHER_ANSWERS * known.length;
}

/** A list of answers accepts any of them. A task of code has none, and is told apart by its tests or its solution. */
function answersOf(task: ServedTask): string[] {
  const answers = [task.answer ?? []].flat().filter((answer) => answer !== '');
  if (answers.length > 0) return [...new Set(answers.map(plainAnswer))];
  const { tests, test, test_list, solution } = parseJson(task.json) as Task;
  const standIn = tests ?? test ?? test_list ?? solution;
  return standIn ? [stringifyJson(standIn)] : [];
}
