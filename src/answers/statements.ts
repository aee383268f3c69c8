// The words that announce an answer, such as "the answer is".

const OTHER_ANSWER = String.raw`(?<!\b(?:this|that|your|each|which|wrong|incorrect|other|hope the|if my) )`;
export const STATEMENT = new RegExp(
  [
    String.raw`${OTHER_ANSWER}\banswers?(?: to [^.\n:]{1,60}?| choice| option| here|, [^,.\n]{1,40},)?[*_]{0,2},? (?:is|are|would be|should be|must be|will be)\b`,
    `${OTHER_ANSWER}(?<![A-Za-z])answers?[*_"'}]{0,3}(?: ?[:：=]| - )`,
    String.raw`(?:\bfinal |(?<=[#*]) ?)answer[*_]{0,2} {0,2}(?=\r?\n)`,
    String.raw`\b(?:correct|right|best) (?:option|choice)(?: is\b| would be\b|[*_]{0,2} ?:)`,
    '答案[*]{0,2}(?:应该?|就)?[是为為选選:：]|【答案】|答[:：]|(?:故|应|所以|因此)[选選]择?|正确的?选项[是为]',
  ].join('|'),
  'iy',
);
/** Every statement has one of these, at most `LONGEST_LEAD` characters after its start. */
const KEYWORD = /answer|option|choice|[答选選]/gi;
const LONGEST_LEAD = 'correct '.length;

/** A search for `STATEMENT` itself tries it at every character, which takes most of the time to score a long reply. */
export function statementsIn(text: string): RegExpExecArray[] {
  const statements = [];
  let start = 0;
  for (const { index } of text.matchAll(KEYWORD)) {
    for (start = Math.max(start, index - LONGEST_LEAD); start <= index; ) {
      STATEMENT.lastIndex = start;
      const found = STATEMENT.exec(text);
      if (found) statements.push(found);
      start += found?.[0].length ?? 1;
    }
  }
  return statements;
}
