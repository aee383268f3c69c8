// Writes train.jsonl and eval.jsonl. It is seeded, so it writes the same files each time.
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';

const SPLITS = {
  train: { tasks: 240, things: 'pens keys cups hats books coins nails bags lamps forks maps toys'.split(' ') },
  eval: { tasks: 100, things: 'bells socks rings bowls cards shells ropes boots plates brushes'.split(' ') },
};

let drawn = 0;

/** @param {number} size */
const below = (size) => createHash('sha256').update(String(drawn++)).digest().readUInt32BE() % size;

/** @param {number} size */
function threeBelow(size) {
  const chosen = new Set();
  while (chosen.size < 3) chosen.add(below(size));
  return [...chosen];
}

for (const [split, { tasks, things }] of Object.entries(SPLITS)) {
  const rows = Array.from({ length: tasks }, () => {
    const names = threeBelow(things.length).map((index) => things[index]);
    const counts = threeBelow(88).map((index) => index + 12);
    const [first, second, third] = names.map((name, position) => `${counts[position]} ${name}`);
    const asked = below(3);
    const prompt = [
      { role: 'system', content: 'Reply briefly.' },
      { role: 'user', content: `A box holds ${first}, ${second} and ${third}.\nNumber of ${names[asked]}:` },
    ];
    return `${JSON.stringify({ prompt, answer: String(counts[asked]) })}\n`;
  });
  writeFileSync(new URL(`${split}.jsonl`, import.meta.url), rows.join(''));
}
