import { environmentFiles, type Files, jsonl } from '../files.ts';
import type { Subject, Terms } from './contract.ts';

/** Turns for a verifier that pays the answer, fails on the reply "crash", and never answers the reply "hang". */
export const REPLIES = {
  answer: (sum: number) => [{ text: String(sum) }],
  crash: [{ text: 'crash' }],
  hang: [{ text: 'hang' }],
};

export function nativeSubject(manifest: () => object, play: Subject['play'] = REPLIES, files: Files = {}): Subject {
  const sums = (terms: number[] = []) =>
    jsonl(terms.map((term) => ({ prompt: `What is ${term} + 7000?`, answer: term + 7000 })));
  return {
    driver: 'native',
    files: (terms: Terms) =>
      environmentFiles(
        { tasks: { train: 'train.jsonl', eval: terms.eval && 'eval.jsonl' }, ...manifest() },
        { ...files, 'train.jsonl': sums(terms.train), 'eval.jsonl': sums(terms.eval) },
      ),
    play,
  };
}
