// Chooses how the tasks of a file are scored, or says what they need that is not built in.
import { TrainplaneError } from '../../../contract/errors.ts';
import type { AnswerVerifier } from '../../../contract/plugin-entry.ts';
import { type Answered, fittingVerifier } from '../../../environments/comparisons/fit.ts';
import { isBlank } from '../../../tasks/columns/columns.ts';
import type { Guess } from '../../../tasks/hints/declaration.ts';

const WRONG_ANSWER = /^(?:incorrect|wrong|distractor)[\s_]?(?:answer)?[\s_]?\d$/i;
/** Few replies would match a longer answer word for word. */
const LONGEST_STATED_ANSWER = 100;
const INSTRUCTIONS: Partial<Record<AnswerVerifier, string>> = {
  'builtin:choice': 'End your reply with "Answer:" and the letter of the right option.',
  'builtin:math': 'Put your final answer in \\boxed{}.',
  'builtin:text': 'End your reply with "Answer:" and your answer, in as few words as you can.',
};
const VERDICTS = [
  ['true', 'false'],
  ['yes', 'no'],
];

export interface Scoring {
  entry: AnswerVerifier;
  /** Tells the policy how to answer so that the verifier can read it. */
  system?: string;
  /** Whether `tp env check` can take the `solution` column for a right reply. */
  trustsSolutions: boolean;
  /** Where the verifier's score will differ from the benchmark's own. */
  doubts: string[];
}

export function scoringFor(tasks: Answered[], guess: Guess, file: string): Scoring {
  const { declared, columns, optionTexts, answerColumn } = guess;
  const needs = (what: string) => new TrainplaneError('invalid_input', `${file} ${what}`);
  const answers = tasks.map(({ answer }) => answer).filter((answer) => !isBlank(answer));
  if (!declared.choices && columns.some((column) => WRONG_ANSWER.test(column)))
    throw needs('has the right option and the wrong ones in columns of their own. Shuffle them into one list first.');
  if (declared.choices && hasSeveralRightOptions(answers))
    throw needs('has tasks with several right options, which no built-in verifier scores. Write one as a plugin.');

  const unlettered = optionTexts[0];
  if (unlettered && answers.length > 0 && answers.every((answer) => /^\d$/.test(String(answer)))) {
    throw needs(
      `has answers that may be positions, and its options in "${unlettered}" are not a JSON list, so they cannot be lettered. Rewrite them as one.`,
    );
  }

  const entry = fittingVerifier(tasks);
  if (!entry && answers.length < tasks.length) {
    throw needs(
      `has no answer for ${tasks.length - answers.length} of its ${tasks.length} tasks, so it needs a rubric or a plugin. ` +
        `If one of its columns (${columns.join(', ').slice(0, 300)}) is the answer, name it in "fields: {answer: COLUMN}".`,
    );
  }
  const essays = answers.map((answer) => String([answer].flat()[0])).filter(isEssay);
  if (!entry || (entry !== 'builtin:number' && essays.length > tasks.length / 4))
    throw needs('has answers that no built-in verifier can compare a reply with, so it needs a rubric or a plugin.');

  const verdicts = VERDICTS.find((words) => tasks.every(({ answer }) => words.includes(String(answer).toLowerCase())));
  return {
    entry,
    system: verdicts ? `End your reply with "Answer: ${verdicts.join('" or "Answer: ')}".` : INSTRUCTIONS[entry],
    trustsSolutions: tasks.every(endsInItsAnswer),
    doubts: answerColumn?.endsWith('.spans') ? spanDoubts(answers, entry) : [],
  };
}

/** DROP lists the parts of one answer, where other sets list answers that are each right. */
function spanDoubts(answers: unknown[], entry: AnswerVerifier): string[] {
  const several = answers.filter((answer) => Array.isArray(answer) && new Set(answer).size > 1).length;
  if (several === 0) return [];
  return [
    `In ${several} of ${answers.length} tasks the answer has several spans, and ${entry} accepts any one of them. If a reply must give them all, write a plugin.`,
  ];
}

function isEssay(answer: string): boolean {
  return answer.length > LONGEST_STATED_ANSWER && !/\\boxed|####/.test(answer);
}

/** A rare list of letters comes from two options with the same text, and either of those is right. */
function hasSeveralRightOptions(answers: unknown[]): boolean {
  const lists = answers.filter(Array.isArray);
  return lists.length > answers.length / 100 || answers.some((one) => typeof one === 'string' && one.length > 1);
}

function endsInItsAnswer({ answer, solution }: Answered): boolean {
  if (isBlank(answer) || isBlank(solution)) return true;
  const [, ...boxes] = String(solution).split('\\boxed{');
  return boxes.length > 0 && boxes.every((box) => box.startsWith(`${answer}}`));
}
