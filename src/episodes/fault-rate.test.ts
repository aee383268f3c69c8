import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import type { FaultPolicy } from '../contract/job-spec.ts';
import { Activity } from './activity.ts';
import { FaultRate } from './fault-rate.ts';

// Vitest's fake timers take many times longer over this many events.
let now = 1e12;
class SimulatedDate extends Date {
  static override now = () => now;
}
beforeEach(() => void vi.stubGlobal('Date', SimulatedDate));
afterEach(() => void vi.unstubAllGlobals());

const DEFAULTS: FaultPolicy = { action: 'stop', rate: 0.25, window: 40, grace_s: 60 };

/** Times are in seconds. */
interface Trainer {
  size: number;
  /** How many episodes it plays at once. By default, a whole step. */
  threads?: number;
  /** Between steps, with nothing open. Without it, the trainer starts the next step while the last is under way. */
  pause?: number;
  /** Of each episode, between its reset and its reply. */
  generation?: number;
}

/** What becomes of a step's episode, and how long the environment takes over it. */
type Outcome = [ending: 'scored' | 'faulted' | 'abandoned', seconds: number];
type World = (index: number, step: number) => Outcome;

const SCORED: Outcome = ['scored', 0.002];
const CRASH: Outcome = ['faulted', 0.002];
const TIMEOUT: Outcome = ['faulted', 55];

/** Plays steps from 1 on a simulated clock. Gives when each ruling came, up to the first stop. */
function train(trainer: Trainer, isLabelled: boolean, world: World, steps = 8, policy = DEFAULTS) {
  const { size, threads = size, pause, generation = 0 } = trainer;
  const activity = new Activity();
  const rate = new FaultRate(policy, 'episodes', activity);
  const rulings: { action: string; message: string; step: number; seconds: number }[] = [];
  const events: { at: number; happen(): void }[] = [];
  const after = (seconds: number, happen: () => void) => {
    const at = Date.now() + Math.round(seconds * 1000);
    events.splice(events.findLastIndex((event) => event.at <= at) + 1, 0, { at, happen });
  };
  let [started, firstFaultAt] = [0, 0];

  const play = () => {
    const [index, step, startedAt] = [started % size, Math.floor(started++ / size) + 1, Date.now()];
    if (step > steps) return;
    const [ending, seconds] = world(index, step);
    if (ending === 'faulted') firstFaultAt ||= startedAt;
    const end = () => {
      const fault = ending === 'faulted' ? { source: 'judge' as const, startedAt } : undefined;
      const ruling = ending !== 'abandoned' && rate.observe(fault);
      if (ruling) rulings.push({ ...ruling, step, seconds: (Date.now() - firstFaultAt) / 1000 });
      activity.closed(ending === 'abandoned');
      activity.requestEnded();
      if (pause === undefined || started % size !== 0) play();
      else if (activity.open === 0) after(pause, beginStep);
    };
    activity.opened(isLabelled ? step : undefined);
    after(generation, () => {
      activity.requestBegan();
      after(seconds, end);
    });
  };
  const beginStep = () => Array.from({ length: threads }, play);

  beginStep();
  for (let event = events.shift(); event && rulings.at(-1)?.action !== 'stop'; event = events.shift()) {
    now = event.at;
    event.happen();
  }
  return rulings;
}

const TRAINERS = Object.entries<Trainer>({
  'plays a step in one burst': { size: 512, pause: 60 },
  'plays a step in a few threads': { size: 512, threads: 8, pause: 60 },
  'keeps episodes open while it generates': { size: 512, pause: 0, generation: 60 },
  'never pauses': { size: 512, threads: 128, generation: 15 },
});

describe.each([true, false])('with labelled steps: %s', (isLabelled) => {
  describe.each(TRAINERS)('a trainer that %s', (_, trainer) => {
    const run = (world: World, steps?: number) => train(trainer, isLabelled, world, steps);

    test.each<[string, World]>([
      ['12 timeouts that end each step', (index) => (index >= 500 ? TIMEOUT : SCORED)],
      ['a timeout in every seven', (index) => (index % 7 === 6 ? TIMEOUT : SCORED)],
      ['a task whose 16 rollouts crash at once', (index) => (index >> 4 === 9 ? CRASH : ['scored', 0.5])],
    ])('hears nothing of %s', (_, world) => expect(run(world)).toEqual([]));

    test('is only warned of an outage that passes, though stray faults follow', () => {
      const world: World = (index, step) => {
        const isStray = step > 3 && index % 43 === 0;
        return isStray || (step === 3 && index >= 256) ? CRASH : SCORED;
      };
      expect(run(world)).toMatchObject([{ action: 'warn' }]);
    });

    test.each<[string, World]>([
      ['every episode crashes', () => CRASH],
      ['every episode times out', () => TIMEOUT],
      ['half crash', (index) => (index % 2 ? CRASH : SCORED)],
      ['half time out', (index) => (index % 2 ? TIMEOUT : SCORED)],
      ['most are abandoned and the rest crash', (index) => (index % 5 ? ['abandoned', 0] : CRASH)],
    ])('is stopped within three steps once %s', (_, outage) => {
      const rulings = run((index, step) => (step > 8 ? outage(index, step) : SCORED), 12);
      expect([rulings[0]?.action, rulings.at(-1)?.action]).toEqual(['warn', 'stop']);
      expect(rulings.at(-1)?.step).toBeLessThanOrEqual(11);
    });
  });

  test('instant faults in bursts stop a run in their second step', () => {
    expect(train({ size: 512, pause: 60 }, isLabelled, () => CRASH)).toMatchObject([
      { step: 1, message: expect.stringMatching(/^128 of the last 128 episodes faulted, because of the judge/) },
      { step: 2, message: expect.stringMatching(/^Stopped for its fault rate. 512 of the last 512 /) },
    ]);
  });

  test('timeouts stop a run within minutes, though its step of them would take an hour', () => {
    const rulings = train({ size: 512, threads: 8, pause: 60 }, isLabelled, (_, step) => (step > 1 ? TIMEOUT : SCORED));
    expect(rulings.at(-1)?.action).toBe('stop');
    expect(rulings.at(-1)?.seconds).toBeLessThan(360);
  });

  test('after one bad step, a stray fault among slow episodes does not stop a run', () => {
    const world: World = (index, step) => (step === 1 ? CRASH : index < 12 ? ['faulted', 90] : ['scored', 120]);
    expect(train({ size: 512, pause: 5 }, isLabelled, world)).toMatchObject([{ action: 'warn' }]);
  });

  test('small steps are judged a window at a time', () => {
    const small = { size: 8, pause: 60 };
    expect(train(small, isLabelled, (_, step) => (step % 6 === 0 ? CRASH : SCORED), 30)).toEqual([]);
    expect(train(small, isLabelled, () => CRASH)).toMatchObject([
      { action: 'warn', step: 2 },
      { action: 'stop', step: 4 },
    ]);
  });
});

test('an evaluation is not warned of one bad task, and an outage after hours stops it within minutes', () => {
  const evaluation = { size: 50_000, threads: 32, generation: 5 };
  expect(train(evaluation, false, (index) => (index >> 4 === 100 ? CRASH : SCORED), 1)).toEqual([]);
  const rulings = train(evaluation, false, (index) => (index > 40_000 ? CRASH : SCORED), 1);
  expect(rulings).toMatchObject([{ action: 'warn' }, { action: 'stop' }]);
  expect(rulings[1]?.seconds).toBeLessThan(120);
});

test('a second outage warns again despite stray faults, "warn" never stops, and "off" says nothing', () => {
  const burst = { size: 64, pause: 60 };
  const twice = train(burst, true, (index, step) => (step % 4 === 1 || index === 0 ? CRASH : SCORED));
  expect(twice).toMatchObject([1, 5].map((step) => ({ action: 'warn', step })));
  expect(train(burst, true, () => CRASH, 8, { ...DEFAULTS, action: 'warn' })).toMatchObject([{ action: 'warn' }]);
  expect(train(burst, true, () => CRASH, 8, { ...DEFAULTS, action: 'off' })).toEqual([]);
});

test('a label that never changes does not make all the steps one', () => {
  const activity = new Activity();
  for (let step = 0; step < 20; step++, now += 70_000) {
    for (let episode = 0; episode < 100; episode++) activity.opened(1);
    for (let episode = 0; episode < 100; episode++) activity.closed();
  }
  expect(activity.stepSize).toBe(100);
});
