import type { Alert } from '../../contract/api/ingest.ts';
import type { Components } from '../../contract/components.ts';
import { MAX_RUN_COMPONENT_NAMES } from '../../contract/limits.ts';
import { type ExactSum, meanOf, plus } from './exact-sum.ts';

export const TOO_MANY_COMPONENTS: Alert = {
  code: 'component_names_limit',
  message:
    `The run's episodes have over ${MAX_RUN_COMPONENT_NAMES} component names. New names get no mean, although each ` +
    "episode keeps its own components. Keep task ids and other changing text out of the verifier's component names.",
};

interface Total {
  name: string;
  episodes: number;
  sum: ExactSum;
}

/**
 * The sum of each reward component over a run's scored episodes. A name keeps its place even when no episode has it
 * any more. Otherwise a name that was left out could take the place, and its mean would miss its earlier episodes.
 */
export class ComponentTotals {
  /** Whether a name was past the limit, and was not counted. */
  hasLeftOut = false;
  readonly #totals: Map<string, Total>;

  constructor(json: string) {
    this.#totals = new Map((JSON.parse(json) as Total[]).map((total) => [total.name, total]));
  }

  /** Adds an episode's components, or with a sign of -1 takes them out. With 0, their names only take a place. */
  count(components: Components, sign: 1 | 0 | -1): void {
    for (const [name, value] of Object.entries(components)) {
      const known = this.#totals.get(name);
      if (!known && sign < 0) continue;
      if (known || this.#totals.size < MAX_RUN_COMPONENT_NAMES) {
        const { episodes = 0, sum = [] } = known ?? {};
        this.#totals.set(name, { name, episodes: episodes + sign, sum: plus(sum, sign * value) });
      } else this.hasLeftOut = true;
    }
  }

  names(): Set<string> {
    return new Set(this.#totals.keys());
  }

  means(): Components {
    const counted = this.toJSON().filter(({ episodes }) => episodes > 0);
    return Object.fromEntries(counted.map(({ name, episodes, sum }) => [name, meanOf(sum, episodes)]));
  }

  toJSON(): Total[] {
    return [...this.#totals.values()];
  }
}
