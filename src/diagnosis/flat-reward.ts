import { endsFlatReward } from '../contract/alert-text.ts';
import type { AlertRecord } from '../contract/api/alerts.ts';
import type { EpisodeRecord } from '../contract/episode.ts';
import type { Environment } from '../episodes/environment.ts';
import { bestRewardOf, constantReward, type Probe, Prober, tellsApart } from './prober.ts';

const FLAT_AFTER = 128;
const FLAT_AT_END = 20;
const TASKS_PROBED = 6;

/** A flat reward that is being diagnosed or has been alerted on. */
interface Spell {
  reward: number;
  /** Absent until the diagnosis is done. */
  cause?: AlertRecord;
  /** The changes of reward that wait for the diagnosis, each with the step of the episode before it. */
  moves: { reward: number; lastStep?: number }[];
}

/** Notices that a run's reward does not move, finds out why, and says when it moves again. */
export class FlatReward {
  readonly #environment: Environment;
  readonly #onAlert: (alert: AlertRecord) => void;
  #streak: { reward: number; length: number; tasks: Set<number>; firstStep?: number } = {
    reward: Number.NaN,
    length: 0,
    tasks: new Set(),
  };
  #lowest = Number.POSITIVE_INFINITY;
  #highest = Number.NEGATIVE_INFINITY;
  #diagnosis: Promise<void> | undefined;
  #spell: Spell | undefined;
  #step: number | undefined;
  /** It doubles with each alert, so that a sparse reward does not raise one after every success. */
  #flatAfter = FLAT_AFTER;

  constructor(environment: Environment, onAlert: (alert: AlertRecord) => void) {
    this.#environment = environment;
    this.#onAlert = onAlert;
  }

  observe({ reward, task_index, validation, train_step }: EpisodeRecord): void {
    if (reward === null || validation) return;
    if (reward !== this.#streak.reward) {
      this.#streak = { reward, length: 0, tasks: new Set(), firstStep: train_step };
      this.#spell?.moves.push({ reward, lastStep: this.#step });
      this.#endIfMoved();
    }
    this.#step = train_step;
    this.#lowest = Math.min(this.#lowest, reward);
    this.#highest = Math.max(this.#highest, reward);
    if (this.#streak.tasks.size < TASKS_PROBED) this.#streak.tasks.add(task_index);
    // A policy that has learnt its way to the top is no cause for alarm.
    const isMastered = this.#hasVaried && reward === this.#highest && reward >= bestRewardOf(this.#environment.serving);
    if (++this.#streak.length === this.#flatAfter && !isMastered && !this.#spell) this.#diagnosis = this.#diagnose();
  }

  async atEnd(): Promise<void> {
    if (!this.#hasVaried && this.#streak.length >= FLAT_AT_END) this.#diagnosis ??= this.#diagnose();
    await this.#diagnosis;
  }

  get #hasVaried(): boolean {
    return this.#lowest < this.#highest;
  }

  async #diagnose(): Promise<void> {
    const { reward, length, tasks, firstStep } = this.#streak;
    const spell: Spell = { reward, moves: [] };
    this.#spell = spell;
    const hasVaried = this.#hasVaried;
    const prober = new Prober(this.#environment);
    const probes = await Promise.all([...tasks].map((index) => prober.probe(this.#environment.tasks.inSplitAt(index))));
    const { code, message } = causeOf(reward, probes, hasVaried);
    // Full marks are what an evaluation hopes for, and what training is to arrive at.
    if (code === 'too_easy' && (hasVaried || this.#environment.attempts)) {
      this.#spell = undefined;
      return;
    }
    spell.cause = { code, message };
    this.#flatAfter *= 2;
    const facts = `${hasVaried ? 'The latest' : 'All'} ${length} scored episodes have the reward ${reward}.`;
    this.#onAlert({ code, message: `${facts} ${message}`, step: firstStep });
    this.#endIfMoved();
  }

  #endIfMoved(): void {
    if (!this.#spell?.cause) return;
    const { cause, reward: flat, moves } = this.#spell;
    const move = moves.splice(0).find(({ reward }) => endsFlatReward(cause, flat, reward));
    if (!move) return;
    this.#spell = undefined;
    this.#onAlert({
      code: cause.code,
      over: true,
      step: move.lastStep,
      message: `An episode has scored ${move.reward}.`,
    });
  }
}

/** The trainer can read its log, so these name rewards and never an answer. */
function causeOf(reward: number, probes: Probe[], hasVaried: boolean): AlertRecord {
  const sound = probes.filter(tellsApart);
  const references = sound.map(({ reference }) => Number(reference?.result));
  if (references.length > 0) {
    // The rewards that this names decide when the alert is over, so it takes a reference that the policy falls short of.
    const named = Math.max(
      0,
      references.findIndex((reference) => reward < reference),
    );
    const works = `The verifier works: a reference scores ${references[named]} and a wrong reply ${sound[named]?.wrong}.`;
    return references.every((reference) => reward >= reference)
      ? {
          code: 'too_easy',
          message: `${works} The policy solves every task, so there is nothing to learn. Use harder tasks.`,
        }
      : {
          code: 'too_hard',
          message: `${works} The policy solves no task. Read some rollouts with "tp job samples": it may need easier tasks, more tokens, or to be told the answer's format.`,
        };
  }
  // A verifier that has given other rewards is not constant.
  if (constantReward(probes) === reward && !hasVaried) {
    return {
      code: 'constant_verifier',
      message:
        'The verifier gives the same to every reply that it was tried on, even a wrong or an empty one, so this reward says nothing. Run "tp env check" on the environment.',
    };
  }
  return {
    code: 'flat_reward',
    message:
      'The cause is unknown, as no reference could be shown to score. The verifier may be broken, or need more than a bare answer. Give the tasks a "solution" and run "tp env check", or read some rollouts with "tp job samples".',
  };
}
