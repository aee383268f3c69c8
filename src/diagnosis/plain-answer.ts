import { stringifyJson } from '../contract/json.ts';

/** The same for answers that differ only in their spelling, such as "Yes." and "yes", or "B) Rome" and "B". */
export function plainAnswer(answer: unknown): string {
  const text = typeof answer === 'string' ? answer : stringifyJson(answer);
  // A worked solution, as in GSM8K, ends with its answer.
  const last = String(text.split('####').at(-1)).trim().replace(/\.$/, '');
  const plain = (/^\(?([A-J])(?:\)|[.:] )/.exec(last)?.[1] ?? last).toLowerCase();
  const number = /^[$€£]?(-?\d{1,3}(?:,\d{3})+|-?\d+)(\.\d+)?$/.exec(plain);
  return number ? `${number[1]?.replaceAll(',', '')}${number[2]?.replace(/\.?0+$/, '') ?? ''}` : plain;
}
