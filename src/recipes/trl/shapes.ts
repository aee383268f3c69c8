// The columns that each of TRL's trainers reads, as their `_prepare_dataset` does.
import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import type { RowFile } from '../recipe.ts';

export type Columns = NonNullable<RowFile['columns']>;
export type Learning = 'sft' | 'dpo' | 'kto';

/** Gives what is wrong with rows of these columns, as the end of a sentence and its fix, or undefined if nothing is. */
export function shapeProblem(learning: Learning, columns: Columns, config: JsonObject): string | undefined {
  const problem = PROBLEMS[learning](columns, config);
  if (!problem) return undefined;
  if (has(columns, 'episode_id', 'steps')) {
    return (
      'has episodes as "tp job samples" exports them, and no trainer reads those. ' +
      `Make the rows with "tp dataset from-run <run> <name> <version> --format ${learning}".`
    );
  }
  const names = Object.keys(columns);
  const fitting = (['dpo', 'kto', 'sft'] as const).find((other) => other !== learning && !PROBLEMS[other](columns, {}));
  return [
    `has the ${names.length === 1 ? 'column' : 'columns'} ${names
      .slice(0, 20)
      .map((name) => JSON.stringify(name.slice(0, 60)))
      .join(', ')}.`,
    problem,
    fitting && `As they are, these rows are for trl/${fitting}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

const PROBLEMS: Record<Learning, (columns: Columns, config: JsonObject) => string | undefined> = {
  sft(columns, { dataset_text_field, dataset_kwargs }) {
    const textField = String(dataset_text_field ?? 'text');
    if (has(columns, 'input_ids') || (isJsonObject(dataset_kwargs) && dataset_kwargs.skip_prepare_dataset)) return;
    if (has(columns, 'prompt', 'completion')) return unlike(columns, 'prompt', 'completion');
    const chats = ['messages', 'conversations'].filter((name) => has(columns, name));
    const hasRows = has(columns, textField) || chats.some((name) => columns[name] !== 'text');
    if (has(columns, 'prompt')) {
      const fix = hasRows ? 'Remove or rename "prompt"' : 'Give the replies that name';
      return `Wherever there is a "prompt", trl/sft reads a "completion" too. ${fix}, and push a new version.`;
    }
    if (hasRows) return;
    if (chats[0]) return `"${chats[0]}" holds text, and must be a list of messages. Push such rows as JSON Lines.`;
    return (
      `trl/sft needs "messages", or "prompt" and "completion", or "${textField}". ` +
      'Rename the columns, or name the one that holds the text with dataset_text_field.'
    );
  },
  dpo(columns) {
    if (has(columns, 'chosen', 'rejected')) return unlike(columns, 'prompt', 'chosen', 'rejected');
    return `trl/dpo needs "chosen" and "rejected", and usually a "prompt". ${renameOrMake('dpo')}`;
  },
  kto(columns) {
    if (has(columns, 'chosen', 'rejected')) return unlike(columns, 'prompt', 'chosen', 'rejected');
    if (!has(columns, 'prompt', 'completion', 'label'))
      return `trl/kto needs "prompt", "completion" and "label", or "chosen" and "rejected". ${renameOrMake('kto')}`;
    if (columns.label === 'text') return '"label" holds text. Make it true or false.';
    return unlike(columns, 'prompt', 'completion');
  },
};

function has(columns: Columns, ...names: string[]): boolean {
  return names.every((name) => Object.hasOwn(columns, name));
}

/** TRL joins these columns with `+`. */
function unlike(columns: Columns, ...names: string[]): string | undefined {
  const [text, list] = (['text', 'list'] as const).map((kind) => names.find((name) => columns[name] === kind));
  return text && list && `"${text}" holds text and "${list}" a list of messages. Make them all one or the other.`;
}

function renameOrMake(learning: Learning): string {
  return `Rename the columns, or make such rows of a run with "tp dataset from-run --format ${learning}".`;
}
