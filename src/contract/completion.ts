const NATURAL_ENDS = ['stop', 'eos', 'eos_token', 'end_turn', 'stop_sequence'];

/** Whether a model ended its answer itself. Servers have many words for the opposite: `length`, `abort`, `error`. */
export function isComplete(finishReason: string | null | undefined, text: string): boolean {
  const isStillThinking = text.trimStart().startsWith('<think>') && !text.includes('</think>');
  return NATURAL_ENDS.includes(finishReason ?? 'stop') && !isStillThinking;
}
