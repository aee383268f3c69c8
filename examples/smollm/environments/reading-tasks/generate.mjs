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

for (const [split, { tasks, things }] of Object.entries(SPLITS)) {
  const rows = new Set();
  while (rows.size < tasks) {
    const [name, count] = [things[below(things.length)], 12 + below(88)];
    const prompt = [
      { role: 'system', content: 'Reply with the number only.' },
      { role: 'user', content: 'I have 5 cats.\nNumber of cats:' },
      { role: 'assistant', content: '5' },
      { role: 'user', content: `A box holds ${count} ${name}.\nHow many ${name}?` },
    ];
    rows.add(`${JSON.stringify({ prompt, answer: String(count) })}\n`);
  }
  writeFileSync(new URL(`${split}.jsonl`, import.meta.url), [...rows].join(''));
}
