/**
 * The reply without its `<think>` blocks. A closing tag alone ends a block too, since many chat templates put the
 * opening tag in the prompt. A reply that ends inside a block was cut off, and has no answer.
 */
export function withoutReasoning(reply: string): string | undefined {
  // Looking for one character is far quicker than any pattern, and most long replies have no tag.
  if (!reply.includes('>')) return reply;
  let kept = '';
  let resumeAt = 0;
  let isInside = false;
  for (const { 1: slash, 0: tag, index } of reply.matchAll(/<(\/?)think>/gi)) {
    if (!isInside) kept = slash ? '' : kept + reply.slice(resumeAt, index);
    isInside = !slash;
    resumeAt = index + tag.length;
  }
  return isInside ? undefined : kept + reply.slice(resumeAt);
}
