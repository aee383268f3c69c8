import { isJsonObject } from '../../contract/json.ts';
import type { ChatMessage } from '../../contract/task.ts';

export function isChat(value: unknown): value is ChatMessage[] {
  return Array.isArray(value) && value.length > 0 && value.every(isChatMessage);
}

/** The parts of a message's content that are not text, such as images. */
export function attachmentsOf({ content }: ChatMessage): unknown[] {
  return Array.isArray(content) ? content.filter((part) => typeof part?.text !== 'string') : [];
}

function isChatMessage(value: unknown): value is ChatMessage {
  return isJsonObject(value) && typeof value.role === 'string';
}
