import type { AlertRecord } from '../contract/api/alerts.ts';
import type { EpisodeRecord } from '../contract/episode.ts';
import { isCutOff } from '../contract/generation.ts';

const BLOCK = 64;
const RECENT_BLOCKS = 16;
const RISE = 0.2;
/** The alert is over once so many blocks together are within half that rise of the earlier share. */
const CALM_BLOCKS = 4;
/** It is high because the test is made again after every block. */
const STANDARD_ERRORS = 4;

interface Tally {
  episodes: number;
  cutOff: number;
  /** One task's rollouts tend to be cut off together, so a share is only as sure as its number of groups makes it. */
  groups: number;
}

const NONE: Tally = { episodes: 0, cutOff: 0, groups: 0 };

/** Alerts while the share of episodes that the token limit cut off is clearly higher than earlier in the run. */
export class CutOffShare {
  readonly #samples: string;
  readonly #onAlert: (alert: AlertRecord) => void;
  /** The oldest first. It grows to hold all that came before the recent ones. */
  readonly #blocks: Tally[] = [];
  /** The run's first blocks. A slow climb raises the share of all earlier ones too, but not theirs. */
  #start = NONE;
  #closed = 0;
  readonly #groups = new Set<number | string>();
  #open = { ...NONE };
  #step: number | undefined;
  #stepOfCutOff: number | undefined;
  /** While the alert applies, the earlier episodes that it compared with. */
  #baseline: Tally | undefined;
  /** While it applies, the step of the latest block whose share was high. */
  #lastHighStep: number | undefined;
  /** It doubles with each alert, so that a share which swings does not raise one every time. */
  #calmBlocks = CALM_BLOCKS;

  /** `samples` is the command that lists this environment's episodes. */
  constructor(samples: string, onAlert: (alert: AlertRecord) => void) {
    this.#samples = samples;
    this.#onAlert = onAlert;
  }

  observe(episode: EpisodeRecord): void {
    const { train_step: step, status, group, episode_id } = episode;
    if (status === 'abandoned') return;
    // The longest rollouts of a step end last, so a block holds whole steps.
    if (step === undefined || step !== this.#step) this.closeBlock();
    this.#step = step;
    this.#open.episodes += 1;
    this.#groups.add(group ?? episode_id);
    if (!isCutOff(episode)) return;
    this.#open.cutOff += 1;
    this.#stepOfCutOff = step;
  }

  closeBlock(): void {
    if (this.#open.episodes < BLOCK) return;
    const blocks = this.#blocks;
    blocks.push({ ...this.#open, groups: this.#groups.size });
    if (!this.#baseline && ++this.#closed === RECENT_BLOCKS) this.#start = sum(blocks);
    this.#open = { ...NONE };
    this.#groups.clear();
    if (this.#baseline) {
      if (!isCalm(this.#baseline, sum(blocks.slice(-1)))) this.#lastHighStep = this.#stepOfCutOff;
      this.#endIfCalm(this.#baseline);
      return;
    }
    while (blocks.length > RECENT_BLOCKS + 1) blocks.unshift(sum(blocks.splice(0, 2)));
    for (let start = blocks.length - 1; start > 0 && !this.#baseline; start--) {
      const [before, recent] = [sum(blocks.slice(0, start)), sum(blocks.slice(start))];
      const earlier = this.#closed < 2 * RECENT_BLOCKS ? [before] : [before, this.#start];
      const lower = earlier.find((tally) => hasClimbed(tally, recent));
      if (lower) this.#raise(lower, recent);
    }
  }

  #endIfCalm(baseline: Tally): void {
    const blocks = this.#blocks;
    blocks.splice(0, blocks.length - this.#calmBlocks);
    const recent = sum(blocks);
    if (blocks.length < this.#calmBlocks || !isCalm(baseline, recent)) return;
    this.#calmBlocks *= 2;
    this.#baseline = undefined;
    blocks.unshift(baseline);
    const message = `${percent(recent)} of the latest ${recent.episodes} episodes were cut off at the token limit.`;
    this.#onAlert({ code: 'cut_off_rising', over: true, step: this.#lastHighStep, message });
  }

  #raise(before: Tally, recent: Tally): void {
    this.#baseline = before;
    this.#lastHighStep = this.#stepOfCutOff;
    this.#blocks.length = 0;
    const step = this.#stepOfCutOff === undefined ? '' : ` --step ${this.#stepOfCutOff}`;
    this.#onAlert({
      code: 'cut_off_rising',
      step: this.#stepOfCutOff,
      message: `${percent(recent)} of the latest ${recent.episodes} episodes were cut off at the token limit, up from ${percent(before)} earlier in the run. The policy may be repeating itself, or need a higher limit. Read them with "${this.#samples} --cut-off${step}".`,
    });
  }
}

function isCalm(baseline: Tally, recent: Tally): boolean {
  return shareOf(recent) - shareOf(baseline) < RISE / 2;
}

function hasClimbed(before: Tally, recent: Tally): boolean {
  const pooled = shareOf(sum([before, recent]));
  // A few groups that are all cut off are likely even where that is rare, which the pooled share alone would miss.
  const variance = Math.max(pooled * (1 - pooled), RISE * (1 - RISE));
  const standardError = Math.sqrt(variance * (1 / before.groups + 1 / recent.groups));
  return shareOf(recent) - shareOf(before) >= Math.max(RISE, STANDARD_ERRORS * standardError);
}

function percent(tally: Tally): string {
  return `${Math.round(100 * shareOf(tally))}%`;
}

function shareOf({ cutOff, episodes }: Tally): number {
  return cutOff / episodes;
}

function sum(tallies: Tally[]): Tally {
  return tallies.reduce((total, { episodes, cutOff, groups }) => ({
    episodes: total.episodes + episodes,
    cutOff: total.cutOff + cutOff,
    groups: total.groups + groups,
  }));
}
