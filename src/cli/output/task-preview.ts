import type { TaskPreview } from '../../contract/api/registry.ts';
import { textOf } from '../../contract/task.ts';
import { inert } from './layout.ts';

const SHOWN_AT_EACH_END = 1000;

export function previewText({ split, messages }: TaskPreview): string {
  const turns = messages.map(
    ({ role, content }) => `  [${role}]\n${shortened(textOf(content)).replace(/^(?=.)/gm, '  ')}`,
  );
  return inert([`The first ${split} task, as the policy will see it:`, ...turns].join('\n'));
}

/** The end stays, since the question and its options come after a long passage. */
function shortened(text: string): string {
  const omitted = text.length - 2 * SHOWN_AT_EACH_END;
  if (omitted < SHOWN_AT_EACH_END) return text;
  const gap = `[${omitted.toLocaleString('en')} more characters, which --json shows]`;
  return `${text.slice(0, SHOWN_AT_EACH_END)}\n${gap}\n${text.slice(-SHOWN_AT_EACH_END)}`;
}
