import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { clusteredInterval, passAtK, type Range, studentInterval } from '../../../src/server/evaluations/statistics.ts';
import { fixture } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { virtualEnvironment } from '../../support/machine/python.ts';
import { seededRandom } from '../../support/random.ts';

const UNIT: Range = [0, 1];
const WIDE: Range = [-1e9, 1e9];
const list = <Item>(length: number, make: (index: number) => Item) => Array.from({ length }, (_, index) => make(index));

test.skipIf(await lacks('python3'))(
  "the intervals and pass@k are SciPy's",
  async () => {
    const random = seededRandom(12_345);
    const sizes = [2, 3, 10, 120, 1319];
    const cases = {
      wilson: sizes.flatMap((n) => [0, 1, Math.floor(n / 2), n].map((k) => [k, n] as const)),
      student: sizes.map((n) => list(n, () => list(3, random))),
      paired: sizes.map((n) => [list(n, random), list(n, random)] as const),
      passes: [
        [8, 0, 4],
        [8, 3, 1],
        [8, 3, 4],
        [8, 6, 4],
        [200, 2, 100],
      ] as const,
    };
    const env = { ...process.env, ...(await virtualEnvironment('scipy')) };
    const scipy = JSON.parse(
      execFileSync('python3', ['-c', fixture('peers/scipy_reference.py')], {
        env,
        input: JSON.stringify(cases),
        encoding: 'utf8',
      }),
    );
    const near = (values: number[][] | number[]) => values.flat().map((value) => expect.closeTo(value, 6));

    expect(
      cases.wilson.flatMap(([k, n]) =>
        clusteredInterval(
          list(n, (index) => [Number(index < k)]),
          UNIT,
        ),
      ),
    ).toEqual(near(scipy.wilson));
    expect(cases.student.flatMap((rows) => clusteredInterval(rows, WIDE))).toEqual(near(scipy.student));
    expect(
      cases.paired.flatMap(([a, b]) =>
        studentInterval(
          b.map((value, index) => value - (a[index] ?? 0)),
          WIDE,
        ),
      ),
    ).toEqual(near(scipy.paired));
    expect(cases.passes.map(([n, c, k]) => passAtK(n, c, k))).toEqual(near(scipy.passes));
  },
  600_000,
);

test('equal values still have an interval', () => {
  expect(studentInterval(Array(100).fill(0), [-1, 1])).toEqual([expect.closeTo(-0.0362, 4), expect.closeTo(0.0362, 4)]);
});

describe('in 2,000 simulated evaluations, an interval holds the truth about 95% of the time', () => {
  const coverage = (truth: number, evaluate: (random: () => number) => Range) => {
    const random = seededRandom(987_654);
    return list(2000, () => evaluate(random)).filter(([low, high]) => low <= truth && truth <= high).length / 2000;
  };
  const expectNominal = (share: number) => {
    expect(share).toBeGreaterThan(0.93);
    expect(share).toBeLessThan(0.98);
  };
  /** A task's chance is a uniform number to this power, so their mean is 1 / (power + 1). */
  const attempts = (random: () => number, tasks: number, samples: number, power: number) =>
    list(tasks, () => random() ** power).map((chance) => list(samples, () => Number(random() < chance)));

  test.each([
    [30, 1, 1],
    [100, 1, 19],
    [30, 8, 1],
    [100, 8, 9],
    [50, 16, 0.1],
    [500, 4, 2],
  ])('with %i tasks, %i attempts each and skew %d', (tasks, samples, power) => {
    expectNominal(
      coverage(1 / (power + 1), (random) => clusteredInterval(attempts(random, tasks, samples, power), UNIT)),
    );
  });

  test('which it would not if attempts were taken for independent', () => {
    expect(
      coverage(0.5, (random) =>
        clusteredInterval(
          attempts(random, 30, 8, 1)
            .flat()
            .map((reward) => [reward]),
          UNIT,
        ),
      ),
    ).toBeLessThan(0.8);
  });

  test('with graded rewards', () => {
    const graded = (random: () => number) => list(40, random).map((level) => list(4, () => level * random()));
    expectNominal(coverage(0.25, (random) => clusteredInterval(graded(random), UNIT)));
  });

  test.each([30, 200])('of a paired difference over %i tasks', (tasks) => {
    const differences = (random: () => number) =>
      list(tasks, random).map((chance) => Number(random() < Math.sqrt(chance)) - Number(random() < chance));
    expectNominal(coverage(2 / 3 - 1 / 2, (random) => studentInterval(differences(random), [-1, 1])));
  });
});
