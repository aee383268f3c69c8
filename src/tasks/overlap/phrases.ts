import { folded, Kind, kindOf } from '../fingerprints/characters.ts';

/** Calls `onPhrase` with a 32-bit hash of each three words in a row. A Chinese character counts as a word. */
export function forEachPhrase(written: string, onPhrase: (hash: number) => void): void {
  const text = `${written.normalize('NFKC')} `;
  let [first, second, word, words] = [0, 0, 0, 0];
  let wordKind: number = Kind.space;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const ownKind = kindOf(code);
    if (ownKind === Kind.invisible) continue;
    const kind = ownKind === Kind.capital ? Kind.letter : ownKind;
    if (word !== 0 && (kind !== wordKind || kind === Kind.ideograph)) {
      if (++words >= 3) onPhrase(mix(mix(mix(first) + second) + word) >>> 0);
      first = second;
      second = word;
      word = 0;
    }
    wordKind = kind;
    if (kind >= Kind.letter && kind !== Kind.other) word = Math.imul(word ^ folded(code), 0x01000193) || 1;
  }
}

function mix(value: number): number {
  const spread = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  return Math.imul(spread ^ (spread >>> 13), 0xc2b2ae35);
}
