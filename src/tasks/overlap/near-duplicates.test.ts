import { expect, test } from 'vitest';
import { NearDuplicates } from './near-duplicates.ts';

/** Words that no other task has. */
const text = (task: number, words = 20) => Array.from({ length: words }, (_, word) => 1000 * task + word).join(' ');

function find(train: string[], held: string[], { most = 10, maxPhrases = 1e6 } = {}) {
  const near = new NearDuplicates(maxPhrases);
  for (const one of [...train, ...held]) near.add(one);
  return near.find(train.length, most);
}

test('case, punctuation and Unicode form make no difference', async () => {
  const train = ["Janet's café sells 12 cakes a day, and 3 pies."];
  const { likest } = await find(train, ['JANET’S CAFE\u0301 sells １２ cakes a day -- and 3 pies!']);
  expect(likest).toEqual([{ train: 0, eval: 1, likeness: 1 }]);
});

test('tasks that are alike within one split are no pair', async () => {
  const [train, held] = [1, 2].map((task) => [text(task), `${text(task)} again`]);
  const others = Array.from({ length: 40 }, (_, task) => text(task + 3));
  expect(await find([...(train ?? []), ...others], held ?? [])).toEqual({ count: 0, likest: [] });
});

test('a few words in common are not enough', async () => {
  expect((await find([text(1, 40)], [`${text(1, 10)} ${text(2, 30)}`])).count).toBe(0);
  expect((await find([text(1, 6)], [`${text(1, 6)} again`])).count).toBe(0);
});

test('one template among several counts for nothing, however much of a task it is', async () => {
  const tasks = Array.from({ length: 100 }, (_, task) => `${text(500 + (task % 10), 200)} ${text(task + 1, 8)}`);
  expect((await find(tasks.slice(0, 80), tasks.slice(80))).count).toBe(0);
});

test('all pairs are counted, and the likest are listed first', async () => {
  const held = [12, 19, 16].map((kept, task) => `${text(task + 1, kept)} ${text(task + 10, 20 - kept)}`);
  expect(await find([text(1), text(2), text(3)], held, { most: 2 })).toMatchObject({
    count: 3,
    likest: [
      { train: 1, eval: 4 },
      { train: 2, eval: 5 },
    ],
  });
});

test('a set with too many phrases is sampled, and its near-duplicate is still found', async () => {
  const train = Array.from({ length: 400 }, (_, task) => text(task, 100));
  expect(await find(train, [text(7, 100).replace('7050', 'changed')], { maxPhrases: 10_000 })).toMatchObject({
    count: 1,
    likest: [{ train: 7, eval: 400 }],
  });
});
