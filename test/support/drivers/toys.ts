// A driver and a verifier kind that the product does not have. The driver is as unlike the native one as the interface
// allows: it generates its tasks, writes its own opening, changes its tools between turns and scores only while it plays.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import type { ToolCall, ToolDescription, Turn } from '../../../src/contract/episode.ts';
import { SPLITS } from '../../../src/contract/operation.ts';
import type { Answer, DriverEpisode, HostedDriver, ToolResult, TurnResult } from '../../../src/environments/driver.ts';
import { EpisodeFault } from '../../../src/environments/fault.ts';
import type { VerifierKind } from '../../../src/environments/verifiers/kind.ts';
import type { ServedTask } from '../../../src/tasks/task-set.ts';

const source = z.strictObject({
  kind: z.literal('toy'),
  train: z.array(z.int()),
  eval: z.array(z.int()).optional(),
  sandboxed: z.boolean().optional(),
});

export const toyDriver: HostedDriver<{ source?: z.output<typeof source> }> = {
  name: 'toy',
  selectedBy: () => 'source: {kind: toy}',
  keys: { source: source.optional() },
  claims: (manifest) => manifest.source?.kind === 'toy',
  splitsOf: (manifest) => SPLITS.filter((split) => manifest.source?.[split]),
  howToDeclare: (split) => `Add "source.${split}" to`,
  contentsOf: () => ({ declared: [], taskFiles: {}, sharedFolders: [], splitFolders: {}, shownInTraining: [] }),
  async exportTasks(manifest, _dir, scratchDir) {
    await mkdir(scratchDir);
    const splits = toyDriver.splitsOf(manifest);
    for (const split of splits) {
      const rows = manifest.source?.[split]?.map((term) => ({ prompt: `Add 7000 to ${term}.`, answer: term + 7000 }));
      await writeFile(join(scratchDir, `${split}.json`), JSON.stringify(rows));
    }
    const declaration = Object.fromEntries(splits.map((split) => [split, `${split}.json`]));
    return { dir: scratchDir, declaration, hasReaders: true };
  },
  settingsOf: (manifest) => ({ source: { sandboxed: manifest.source?.sandboxed ?? false } }),
  traitsOf: (serving) => ({
    needs: { sandbox: serving.source?.sandboxed === true },
    scoredBy: 'the dial',
    reads: 'unknown',
    paysBareAnswer: false,
    hasTools: true,
    scoresStoredRollouts: false,
  }),
  load: async () => ({ tools: [], isDialogue: false, open: (task) => new Dial(task), close: async () => {} }),
};

/** The policy unlocks a dial, and may then set it to the answer. */
class Dial implements DriverEpisode {
  readonly messages;
  tools = [toolNamed('unlock')];
  readonly #task: ServedTask;
  #setting: unknown;

  constructor(task: ServedTask) {
    if (task.answer === '7000') throw new EpisodeFault('tool', 'the dial is stuck');
    this.#task = task;
    this.messages = [{ role: 'system', content: 'Use the dial.' }, ...task.visible.messages];
  }

  async takeTurn({ text, tool_calls: calls }: Turn, _deadline: number, answer: Answer): Promise<TurnResult> {
    await misbehaveIfTold(text);
    const results = calls.map((call) => this.#call(call));
    const hasClicked = results.some((result) => 'value' in result && result.value === 'set');
    results.forEach(answer);
    return {
      messages: hasClicked ? [{ role: 'user', content: 'Is that all?' }] : [],
      done: calls.length === 0,
    };
  }

  async finish() {
    return { setting: this.#setting };
  }

  score({ text }: { text: string }) {
    const exact = Number(String(this.#setting) === this.#task.answer);
    return { reward: text === 'NaN' ? Number.NaN : exact, components: { exact, unlocked: this.tools.length - 1 } };
  }

  async close() {}

  #call({ name, arguments: args }: ToolCall): ToolResult {
    if (!this.tools.some((tool) => tool.name === name))
      return { error: { error_type: 'tool_not_found', message: `There is no ${name}.` } };
    if (name === 'unlock') this.tools = [toolNamed('unlock'), toolNamed('set')];
    else this.#setting = Object(args).to;
    return { value: name, display: `Did ${name}.` };
  }
}

const schema = z.strictObject({ kind: z.literal('near'), within: z.number() });

export const toyVerifier: VerifierKind<z.output<typeof schema>> = {
  schema,
  traitsOf: ({ within }) => ({ needs: {}, scoredBy: `within ${within}`, reads: 'answer', paysBareAnswer: true }),
  start: async ({ within }) => ({
    async verify(task, { text }) {
      await misbehaveIfTold(text);
      const distance = Math.min(Math.abs(Number.parseFloat(text) - Number(task.answer)), 1e6);
      return Number.isNaN(distance) ? { reward: 0 } : { reward: Number(distance <= within), components: { distance } };
    },
  }),
};

/** The toys ignore their deadlines, so it is the platform that must end a hang. */
async function misbehaveIfTold(text: string): Promise<void> {
  if (text === 'hang') await new Promise(() => {});
  if (text === 'crash') throw new EpisodeFault('verifier', 'it was told to crash');
}

function toolNamed(name: string): ToolDescription {
  return { name, description: '', input_schema: { type: 'object' } };
}
