import type { ServedTask } from '../../tasks/task-set.ts';
import type { DriverEpisode } from '../driver.ts';
import type { Verifier } from '../workers/verifier.ts';

/** One reply to a prompt. It needs a worker only while it is scored. */
export function replyEpisode(task: ServedTask, verify: Verifier): DriverEpisode {
  return {
    tools: [],
    async takeTurn({ tool_calls: calls }, _deadline, answer) {
      for (const { name } of calls)
        answer({ error: { error_type: 'tool_not_found', message: `There is no tool "${name}". Answer in text.` } });
      return { done: calls.length === 0 };
    },
    finish: async () => undefined,
    score: (rollout, deadline) => verify(task, rollout, deadline),
    close: async () => {},
  };
}
