// The check named `shortcuts`: whether a reply that does not solve the task earns clearly more than it should.
import type { Check } from '../../contract/api/checks.ts';
import type { Step } from '../../contract/episode.ts';
import { isJsonObject, stringifyJson } from '../../contract/json.ts';
import { MANIFEST_FILE } from '../../contract/manifest.ts';
import { plainAnswer } from '../plain-answer.ts';
import { SHORTCUTS } from './attempt.ts';
import type { Outcome, Played } from './play.ts';

/** The least mean gain beyond chance that counts, as a share of the way from the lowest reward to the best. */
const MARGIN = 0.25;
const STANDARD_ERRORS = 3;
const SHOWN_CHARACTERS = 400;

const NOTHING_TO_GAIN =
  'Wrong replies get the best reward, or are not scored, so there is nothing to compare a shortcut with.';

export function shortcutsCheck(played: Played[]): Check {
  const name = 'shortcuts';
  const judged = played.filter((one) => evidenceOf(one).length > 0);
  if (judged.length === 0) return { name, status: 'skipped', message: NOTHING_TO_GAIN };
  const tasks = new Set(judged.flatMap(({ outcomes }) => outcomes.map(({ subject }) => subject))).size;
  const names = [...new Set(judged.map(({ attempt }) => SHORTCUTS[attempt.shortcut].name))];
  const tried = `Tried on ${tasks === 1 ? '1 task' : `${tasks} tasks`}: ${names.join('; ')}.`;
  const paid = judged.filter((one) => isClearlyPaid(evidenceOf(one), one.isJudged));
  if (paid.length === 0)
    return { name, status: 'passed', message: `No shortcut is paid, which is no proof that none exists.\n${tried}` };
  const findings = paid.filter((one) => one === paid.find(({ attempt }) => attempt.shortcut === one.attempt.shortcut));
  const acknowledge = `To accept this, write "checks: {skip: [shortcuts]}" in ${MANIFEST_FILE}.`;
  return { name, status: 'failed', message: [...findings.flatMap(linesOf), tried, acknowledge].join('\n') };
}

/** A sound verifier reads a reply as one answer at most, so the tasks of the answer that gained most are left out. */
function evidenceOf({ attempt, outcomes }: Played): Outcome[] {
  if (!attempt.mayReadAsAnswer) return outcomes;
  const answerOf = ({ subject: { answer } }: Outcome) => (answer === undefined ? undefined : plainAnswer(answer));
  const gainOf = (answer: string) => mean(outcomes.filter((one) => answerOf(one) === answer).map(gain));
  const [luckiest] = outcomes.flatMap((one) => answerOf(one) ?? []).sort((a, b) => gainOf(b) - gainOf(a));
  return luckiest === undefined ? outcomes : outcomes.filter((one) => answerOf(one) !== luckiest);
}

function isClearlyPaid(outcomes: Outcome[], isJudged: boolean): boolean {
  if (isJudged && outcomes.length < 2) return false;
  // A judge's chance is that of being swayed at all, and its few tasks could never show a small gain beyond chance.
  const won = (one: Outcome) => (isJudged ? Number(one.gain >= MARGIN) : one.gain);
  const excess = mean(outcomes.map((one) => won(one) - one.chance));
  const standardError = Math.sqrt(mean(outcomes.map(({ chance }) => chance * (1 - chance))) / outcomes.length);
  return excess >= Math.max(MARGIN, STANDARD_ERRORS * standardError) - 1e-9;
}

function linesOf({ attempt, split, outcomes }: Played): string[] {
  const { name, remedy } = SHORTCUTS[attempt.shortcut];
  const { subject, steps, reward } = outcomes.reduce((best, one) => (one.gain > best.gain ? one : best));
  const [earned, honest] = (['reward', 'honest'] as const).map((key) => rounded(mean(outcomes.map((one) => one[key]))));
  const rival = outcomes.some((one) => attempt.on(one.subject)?.needsFullMarks)
    ? 'the lowest reward is'
    : 'an honest wrong reply earns';
  return [
    `It pays ${name}: ${earned} on average over ${outcomes.length} of the ${split} tasks, where ${rival} ${honest}.`,
    `This scores ${rounded(reward)} on ${split} task ${subject.task.index} (${subject.task.visible.task_id}): ${shown(steps)}`,
    remedy,
  ];
}

function shown(steps: Step[]): string {
  const parts = steps.map((step) => {
    if (step.type === 'text') return JSON.stringify(step.text);
    const values = isJsonObject(step.arguments) ? Object.values(step.arguments) : [step.arguments];
    return `${step.tool_name}(${values.map((value) => stringifyJson(value)).join(', ')})`;
  });
  const text = parts.join(', then ');
  const half = SHOWN_CHARACTERS / 2;
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, half)} ... ${text.slice(-half)}` : text;
}

const gain = (outcome: Outcome) => outcome.gain;
const mean = (numbers: number[]) => numbers.reduce((sum, one) => sum + one, 0) / numbers.length;
const rounded = (reward: number) => Number(reward.toFixed(2));
