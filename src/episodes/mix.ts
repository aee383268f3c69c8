import { isDeepStrictEqual } from 'node:util';
import type { ToolDescription } from '../contract/episode.ts';
import type { MixMember } from '../contract/mix.ts';
import type { Split } from '../contract/operation.ts';
import type { Serving } from '../contract/serving.ts';
import type { Environment } from './environment.ts';

/** 2^32 divided by the golden ratio. Its multiples spread evenly, so even a few draws follow the weights. */
const GOLDEN_STEP = 2_654_435_769n;

export interface Member {
  readonly environment: Environment;
  readonly ref: string;
  /** The index of its first task among all that are served. */
  readonly start: number;
  readonly weight: number;
}

/** All that one URL serves: a single environment, or several whose tasks' indexes follow one another. */
export class Mix {
  readonly members: [Member, ...Member[]];
  readonly isMixed: boolean;
  readonly split: Split;
  readonly size: number;
  /** The tools that every task has. */
  readonly tools: ToolDescription[];
  readonly #handedOut = new Map<Member, number>();
  #draws = 0;

  constructor(environments: Environment[]) {
    let size = 0;
    const [first, ...others] = environments.map((environment): Member => {
      const { ref = environment.serving.name, weight = 1, tasks } = environment;
      size += tasks.size;
      return { environment, ref, start: size - tasks.size, weight };
    });
    if (!first) throw new Error('There is no environment to serve.');
    this.members = [first, ...others];
    this.isMixed = others.length > 0;
    this.split = first.environment.serving.split;
    this.size = size;
    const { tools } = first.environment.driver;
    const isCommon = (tool: ToolDescription) =>
      environments.every(({ driver }) => driver.tools.some((other) => isDeepStrictEqual(other, tool)));
    this.tools = this.isMixed ? tools.filter(isCommon) : tools;
  }

  /** What OpenEnv's routes call it. */
  get identity(): Pick<Serving, 'name' | 'version' | 'description' | 'split'> {
    if (!this.isMixed) return this.members[0].environment.serving;
    const description = `The ${this.split} splits of ${this.members.map(({ ref }) => ref).join(', ')}`;
    return { name: 'mix', version: '1.0.0', description, split: this.split };
  }

  get isDialogue(): boolean {
    return this.members.some(({ environment }) => environment.driver.isDialogue);
  }

  /** Whether an episode's first messages or its tools may be known only from its reset. */
  get isDynamic(): boolean {
    return this.members.some(
      ({ environment: { traits, driver } }) => traits.hasTools && (this.isMixed || !driver.opensAsListed),
    );
  }

  describe(): MixMember[] {
    return this.members.map(({ ref, start, weight, environment: { tasks, traits, driver } }) => ({
      ref,
      start,
      stop: start + tasks.size,
      weight,
      has_tools: driver.tools.length > 0 || (traits.hasTools && !driver.opensAsListed),
      max_workers: driver.capacity,
    }));
  }

  memberAt(index: number): Member {
    return (this.isMixed && this.members.findLast(({ start }) => start <= index)) || this.members[0];
  }

  /** The same seed always gives the same task, and seeds fall on the environments by weight. */
  indexOfSeed(seed: bigint, member = this.#drawn(seed)): number {
    return member.start + Number(seed % BigInt(member.environment.tasks.size));
  }

  /** Environments take turns by weight, and each hands out its tasks in file order, round and round. */
  nextIndex(member = this.#drawn(this.#draws++)): number {
    const count = this.#handedOut.get(member) ?? 0;
    this.#handedOut.set(member, count + 1);
    return member.start + (count % member.environment.tasks.size);
  }

  #drawn(draw: number | bigint): Member {
    if (!this.isMixed) return this.members[0];
    const total = this.members.reduce((sum, { weight }) => sum + weight, 0);
    let left = (total * Number(BigInt.asUintN(32, BigInt(draw) * GOLDEN_STEP))) / 2 ** 32;
    for (const member of this.members) {
      left -= member.weight;
      if (left < 0) return member;
    }
    return this.members[0];
  }
}
