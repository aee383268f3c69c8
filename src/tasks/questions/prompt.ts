import { TrainplaneError } from '../../contract/errors.ts';
import { isJsonObject, parseJsonAsWritten } from '../../contract/json.ts';
import { type ChatMessage, type Task, textOf } from '../../contract/task.ts';
import { attachmentsOf, isChat } from '../columns/chat.ts';
import { GYM_PROMPT, GYM_REQUEST, valueAt } from '../columns/columns.ts';
import { promptLine, underTasks } from '../columns/manifest-lines.ts';
import { likelyPromptOf } from '../columns/question-columns.ts';
import type { Row } from '../columns/row.ts';
import { requireShape } from '../formats/text.ts';

const SHAREGPT_ROLES: Record<string, string> = { human: 'user', gpt: 'assistant' };
const SPELT_CHAT = /^\s*\[\s*\{\s*["'](role|content|from)["']\s*:/;

/** A chat that ends with the assistant's turn has its answer in it, which the policy must not see. That is `reply`. */
export function readPrompt(row: Row, column: string): { prompt: Task['prompt']; reply?: string } {
  const written = valueAt(column, row.columns);
  const value = column === GYM_PROMPT ? fromGym(row) : fromShareGpt(fromCell(written, row, column));
  if (typeof value === 'string' && value.trim()) return { prompt: value };
  if (isChat(value)) {
    const question = value.slice(0, value.findLastIndex(({ role }) => role !== 'assistant') + 1);
    const reply = question.length < value.length ? textOf(value.at(-1)?.content) : undefined;
    if (question.some((one) => textOf(one.content).trim() || attachmentsOf(one).length))
      return { prompt: question, reply };
  }
  throw new TrainplaneError(
    'invalid_input',
    `${row.place}: "${column}" must be text that is not empty, or a list of {"role", "content"} messages.${objectHint(column, value)}`,
  );
}

function objectHint(column: string, value: unknown): string {
  if (!isJsonObject(value)) return '';
  if ('0' in value) return ' From pandas, write the file with orient="records".';
  const inner = likelyPromptOf(value);
  return inner ? ` To serve a part of it, ${underTasks([promptLine(`{${column}.${inner}}`)])}\n` : '';
}

/** A table holds a chat as its JSON. */
function fromCell(value: unknown, { place }: Row, column: string): unknown {
  if (typeof value !== 'string' || !SPELT_CHAT.test(value) || !/\}\s*\]\s*$/.test(value)) return value;
  requireShape(value, place);
  try {
    return parseJsonAsWritten(value);
  } catch {
    throw new TrainplaneError(
      'invalid_input',
      `${place}: "${column}" has chat messages that are not JSON. Write them with json.dumps, or save as JSON Lines.`,
    );
  }
}

function fromShareGpt(value: unknown): unknown {
  if (!Array.isArray(value)) return value;
  return value.map((turn) =>
    typeof turn?.from === 'string' && !turn.role
      ? { role: SHAREGPT_ROLES[turn.from] ?? turn.from, content: turn.value }
      : turn,
  );
}

/** A request to the Responses API, whose `input_text` parts a chat endpoint would refuse. */
function fromGym({ columns }: Row): unknown {
  const input = valueAt(GYM_PROMPT, columns);
  const instructions = valueAt(`${GYM_REQUEST}.instructions`, columns);
  const messages = typeof input === 'string' && instructions ? [{ role: 'user', content: input }] : input;
  if (!isChat(messages)) return messages;
  const asChat = (message: ChatMessage) => ({
    role: message.role,
    content: attachmentsOf(message).length > 0 ? message.content : textOf(message.content),
  });
  return [...(instructions ? [{ role: 'system', content: instructions }] : []), ...messages.map(asChat)];
}
