import { TrainplaneError } from '../../contract/errors.ts';
import { type Declared, isAmong } from '../columns/columns.ts';
import { fieldsLine } from '../columns/manifest-lines.ts';
import { likelyAnswerAmong, mayBeQuestionName, placeOf } from '../columns/names.ts';
import { likelyPromptOf } from '../columns/question-columns.ts';
import type { Row } from '../columns/row.ts';

export function noPrompt({ columns, place, headerLine }: Row, { fields, hidden = [] }: Declared): TrainplaneError {
  const names = Object.keys(columns);
  const taken = [...Object.values(fields ?? {}), ...hidden];
  const likely = likelyPromptOf(Object.fromEntries(Object.entries(columns).filter(([name]) => !isAmong(name, taken))));
  const isKnown = names.some((name) => placeOf(name) || mayBeQuestionName(name)) || likelyAnswerAmong(names);
  const doubt = ` If line ${headerLine} is a task and not a header, name the columns instead, as in "columns: [question, answer]".`;
  return new TrainplaneError(
    'invalid_input',
    `${place}: no prompt among the columns ${names.join(', ').slice(0, 500)}. ` +
      `Name its column under "tasks" in environment.yaml, as in "${fieldsLine(fields, 'prompt', likely ?? 'COLUMN')}".` +
      (headerLine && !isKnown ? doubt : ''),
  );
}
