import { isDeepStrictEqual } from 'node:util';
import type { EpisodeRecord, Step, ToolDescription } from '../contract/episode.ts';
import { isWithSpaces } from '../contract/json.ts';
import { spelt } from './conversation.ts';

/**
 * What an episode's steps do not say of its chat. A dataset needs it to give back the same chat. It is kept apart from
 * the steps, since a verifier is given those.
 */
export class Shown {
  tools: ToolDescription[] | undefined;
  toolsChanged: true | undefined;
  displays: EpisodeRecord['displays'];
  reasoning: EpisodeRecord['reasoning'];
  #lastOffered: ToolDescription[] | undefined;

  /** Where there is a tools class, an empty list tells one that has no tools from a release that did not record them. */
  constructor(hasToolsClass: boolean) {
    if (hasToolsClass) this.tools = [];
  }

  /** A chat has one list of tools, so those of later turns are added to the first turn's. */
  noteTools(offered: ToolDescription[]): void {
    const last = this.#lastOffered;
    this.#lastOffered = offered;
    if (!last) {
      if (offered.length > 0) this.tools = offered;
    } else if (offered !== last && !isDeepStrictEqual(offered, last)) {
      const known = this.tools ?? [];
      this.tools = [...known, ...offered.filter(({ name }) => !known.some((tool) => tool.name === name))];
      this.toolsChanged = true;
    }
  }

  noteReasoning(position: number, reasoning: string | undefined): void {
    if (!reasoning) return;
    this.reasoning ??= {};
    this.reasoning[position] = reasoning;
  }

  /** Python spells a result as `{"sum": 3.0}`, which is stored as `{"sum":3}`. */
  noteResults(steps: Step[], position: number, displays: string[]): void {
    for (const [offset, step] of steps.entries()) {
      const display = displays[offset];
      if (step.type !== 'call_tool' || step.error || display === undefined) continue;
      const compact = spelt(step.result);
      if (display === compact) continue;
      this.displays ??= {};
      this.displays[position + offset] = isWithSpaces(display, compact) || display;
    }
  }
}
