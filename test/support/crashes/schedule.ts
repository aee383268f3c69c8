import { seededRandom } from '../random.ts';

export const VICTIMS = ['server', 'runner', 'episode server', 'plugin worker', 'plugin host', 'push'] as const;
const OUTAGES_ANYWHERE = ['lost requests', 'lost answers', 'full state disk', 'full storage disk'] as const;
export const OUTAGES = [...OUTAGES_ANYWHERE, 'stopped database'] as const;
export type Database = 'SQLite' | 'PostgreSQL';
export type Victim = (typeof VICTIMS)[number];
export type Outage = (typeof OUTAGES)[number];
export type Moment = 'mid-push' | 'job start' | 'mid-play' | 'job end';

export interface Fault {
  kind: Victim | Outage;
  /** It strikes `afterMs` after the next such moment, or for a kill as soon after that as there is a victim. */
  moment: Moment;
  afterMs: number;
  /** How long an outage lasts, or a killed server is left dead. */
  forMs: number;
  /** From 0 to 1: which of several victims. */
  choice: number;
  /** Whom to kill `afterMs` into an outage, if there is such a one. */
  andKill?: Victim;
}

/** Longer than all of the server's attempts to recover a run. */
const LONG_OUTAGE_MS = 9000;

const MOMENTS: Partial<Record<Fault['kind'], Moment[]>> = {
  push: ['mid-push'],
  server: ['mid-push', 'mid-push', 'job start', 'mid-play', 'job end'],
  'plugin worker': ['mid-play'],
  'plugin host': ['job start', 'mid-play', 'mid-play'],
  'episode server': ['job start', 'mid-play', 'mid-play', 'job end'],
};
const ANY_MOMENT: Moment[] = ['mid-push', 'job start', 'mid-play', 'mid-play', 'job end'];

export interface Setup {
  plugin: 'plugin.mjs' | 'plugin.py';
  isConfined: boolean;
  database: Database;
}

export function setupOf(seed: number, database: Database): Setup {
  return { plugin: seed % 2 === 0 ? 'plugin.py' : 'plugin.mjs', isConfined: seed % 3 !== 0, database };
}

/** Every kind of fault once, and the server's death twice, in an order and at moments that the seed decides. */
export function scheduleOf(seed: number, database: Database): Fault[] {
  const random = seededRandom(seed);
  // Small seeds begin alike.
  for (let draw = 0; draw < 3; draw++) random();
  const oneOf = <Item>(items: readonly Item[]) => items[Math.floor(random() * items.length)] as Item;
  const outages = database === 'PostgreSQL' ? OUTAGES : OUTAGES_ANYWHERE;
  const kinds = [...VICTIMS, 'server' as const, ...outages].map((kind) => ({ kind, place: random() }));
  return kinds
    .sort((a, b) => a.place - b.place)
    .map(({ kind }) => {
      const moment = oneOf(MOMENTS[kind] ?? ANY_MOMENT);
      return {
        kind,
        moment,
        afterMs: Math.round(random() ** 2 * (moment === 'job end' || kind === 'push' ? 150 : 600)),
        forMs: Math.round(600 + random() * 2000) + (seed % 5 === 0 && isOutage(kind) ? LONG_OUTAGE_MS : 0),
        choice: Number(random().toFixed(2)),
        andKill: isOutage(kind) ? oneOf([undefined, undefined, 'runner', 'runner', 'server'] as const) : undefined,
      };
    });
}

export function isOutage(kind: Fault['kind']): kind is Outage {
  return OUTAGES.some((outage) => outage === kind);
}

export function describeFault({ kind, moment, afterMs, forMs, andKill }: Fault): string {
  const what = isOutage(kind) ? `${kind} for ${forMs} ms` : `kill the ${kind}`;
  return `${afterMs} ms after ${moment}: ${what}${andKill ? `, and kill the ${andKill}` : ''}`;
}
