import { availableParallelism } from 'node:os';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import { CPU_BUDGET_S, UNDECIDED } from '../../comparisons/cpu-budget.ts';
import type { LatexPair } from '../../comparisons/latex.ts';
import { EpisodeFault } from '../../fault.ts';
import type { WorkerPool } from '../../workers/pool.ts';
import type { Worker } from '../../workers/worker.ts';

export type Equality = boolean | typeof UNDECIDED;

/** The worker says `undecided` itself only where no budget would be enough. */
type Attempt = Equality | typeof INTERRUPTED;

const INTERRUPTED = 'interrupted';
const LANES = Math.min(availableParallelism(), 8);
/** Nearly every comparison takes far less CPU time than this. */
const QUICK_BUDGET_S = 0.5;
const REMEMBERED_CHARACTERS = 4_000_000;

interface Lane {
  inTurn: LimitFunction;
  worker?: Worker;
}

/**
 * Shares comparisons out among a few math-verify workers. A reference always takes the same lane, whose worker has
 * parsed it already. A comparison that proves slow starts over outside the lanes, so that quick ones can pass it.
 */
export class MathLanes {
  readonly #pool: WorkerPool;
  readonly #lanes = Array.from({ length: LANES }, (): Lane => ({ inTurn: pLimit(1) }));
  readonly #slowInTurn = pLimit(LANES);
  /** The rollouts of one task often give the same answer. */
  readonly #results = new LRUCache<string, Promise<Equality>>({
    maxSize: REMEMBERED_CHARACTERS,
    sizeCalculation: (_, key) => key.length,
  });

  constructor(pool: WorkerPool) {
    this.#pool = pool;
  }

  compare(pair: LatexPair, deadline: number): Promise<Equality> {
    const key = JSON.stringify(pair);
    const known = this.#results.get(key);
    if (known) return known;
    const result = this.#quickly(pair, deadline)
      .then((quick) => (quick === INTERRUPTED ? this.#slowInTurn(() => this.#slowly(pair, deadline)) : quick))
      .then((last) => (last === INTERRUPTED ? UNDECIDED : last));
    this.#results.set(key, result);
    result.catch(() => this.#results.delete(key));
    return result;
  }

  #quickly(pair: LatexPair, deadline: number): Promise<Attempt> {
    const hash = [...pair.reference].reduce((total, character) => (total * 31 + character.charCodeAt(0)) % 65_521, 0);
    const lane = this.#lanes[hash % LANES] as Lane;
    return lane.inTurn(async () => {
      if (lane.worker && !lane.worker.isAlive) {
        this.#pool.release(lane.worker);
        lane.worker = undefined;
      }
      lane.worker ??= await this.#pool.acquire(deadline);
      return ask(lane.worker, pair, QUICK_BUDGET_S, deadline);
    });
  }

  async #slowly(pair: LatexPair, deadline: number): Promise<Attempt> {
    const worker = await this.#pool.acquire(deadline);
    return ask(worker, pair, CPU_BUDGET_S, deadline).finally(() => this.#pool.release(worker));
  }
}

async function ask(
  worker: Worker,
  { reference, answer }: LatexPair,
  budget: number,
  deadline: number,
): Promise<Attempt> {
  if (Date.now() >= deadline) throw new EpisodeFault('verifier', "it was busy past the client's reply_timeout_s");
  const task = { reference, budget_s: CPU_BUDGET_S };
  const rollout = { answer, budget_s: budget };
  const { result } = await worker.request(
    { op: 'verify', task: { json: JSON.stringify(task) }, rollout, watch: false },
    deadline,
  );
  // SymPy was interrupted at an arbitrary point, so its caches are not to be trusted with another reply.
  if (result === INTERRUPTED) worker.kill();
  if (result === INTERRUPTED || result === UNDECIDED || typeof result === 'boolean') return result;
  throw new EpisodeFault('verifier', 'math-verify gave no verdict');
}
