import type { Step, ToolDescription } from '../contract/episode.ts';
import { spelt } from './conversation.ts';

/** What the policy was shown and an episode's steps do not say. A dataset needs it to give back the same chat. */
export class Shown {
  tools: ToolDescription[] | undefined;
  displays: Record<string, string> | undefined;

  /** A chat has one list of tools, so those of later turns are added to the first turn's. */
  noteTools(offered: ToolDescription[]): void {
    if (offered === this.tools || offered.length === 0) return;
    const known = this.tools;
    const added = offered.filter(({ name }) => !known?.some((tool) => tool.name === name));
    if (added.length > 0) this.tools = known ? [...known, ...added] : offered;
  }

  /** Python spells a result as `{"sum": 3.0}`, which is stored as `{"sum":3}`. */
  noteResults(steps: Step[], position: number, displays: string[]): void {
    for (const [offset, step] of steps.entries()) {
      const display = displays[offset];
      if (step.type !== 'call_tool' || step.error || display === undefined || display === spelt(step.result)) continue;
      this.displays ??= {};
      this.displays[position + offset] = display;
    }
  }
}
