import * as z from 'zod';
import { componentsSchema } from './components.ts';
import { EPISODE_STATUSES, FAULT_SOURCES } from './episode-endings.ts';
import { workspaceRecord } from './workspace.ts';

export const toolError = z.object({
  error_type: z.enum(['tool_not_found', 'invalid_args', 'execution_error']),
  message: z.string(),
});

const messages = z.array(z.looseObject({ role: z.string() }));

const generation = {
  finish_reason: z.string().optional(),
  usage: z.record(z.string(), z.unknown()).optional(),
};

const partOfTurn = {
  turn: z
    .object({
      calls: z
        .int()
        .describe('How many tool calls the turn made. Those after a call that ended the episode have no step'),
      text: z.string().optional().describe('What the policy wrote beside its tool calls'),
      ...generation,
    })
    .optional()
    .describe('On the first step of a turn that had more to it than this step'),
  messages: messages
    .optional()
    .describe('On the last step of a turn, what the environment said next, unless "response" has all of it'),
};

const step = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('call_tool'),
    id: z.string().optional().describe("The call's id, if the trainer gave one"),
    tool_name: z.string(),
    arguments: z.unknown(),
    result: z.unknown().optional(),
    error: toolError.optional(),
    ...partOfTurn,
  }),
  z.object({
    type: z.literal('text'),
    text: z.string(),
    response: z.string().optional().describe("The environment's next turn, in a dialogue"),
    ...partOfTurn,
  }),
]);

const fault = z.object({
  source: z.enum(FAULT_SOURCES),
  message: z.string().describe("The platform's own words, safe for the policy to read"),
  detail: z.string().optional().describe("What the plugin said. It may quote an answer, so it is the owner's alone"),
});

export const episodeSchema = z.object({
  episode_id: z.string(),
  environment: z.string().optional().describe('The environment that it was played in, as owner/name@version'),
  task_index: z.int().nonnegative().describe("The task's place in that environment's split, even in a mix"),
  task_id: z.string(),
  task_group: z.string().optional().describe("The task's value in the column that the manifest's `group_by` names"),
  prompt: z.union([z.string(), messages]).optional(),
  opening: messages.optional().describe("What the policy was first shown, where that was not the task's prompt"),
  tools: z
    .array(z.object({ name: z.string(), description: z.unknown(), input_schema: z.record(z.string(), z.unknown()) }))
    .optional()
    .describe('In training, every tool that the policy was offered. Releases up to 0.2.0 did not record them'),
  tools_changed: z.boolean().optional().describe('In training, its turns were not all offered the same tools'),
  displays: z
    .record(z.string(), z.union([z.string(), z.literal(true)]))
    .optional()
    .describe(
      "In training, by a step's position: the result as the policy read it, where that is not its compact JSON. " +
        'True stands for that JSON with a blank after each comma and colon',
    ),
  reasoning: z
    .record(z.string(), z.string())
    .optional()
    .describe(
      "In training, by the position of a turn's first step: what the policy thought first. No verifier sees it",
    ),
  abridged: z
    .boolean()
    .optional()
    .describe("It was too large to store with its reasoning and its results' spelling. Its steps are whole"),
  attempt: z
    .int()
    .optional()
    .describe("In an evaluation, which of the task's attempts it is. The first step takes one"),
  group: z.int().optional().describe('In training, the same for the rollouts of a task that were played together'),
  finished: z.boolean().optional().describe('It was played to its end, so a verifier can score it again'),
  status: z.enum(EPISODE_STATUSES),
  reward: z.number().nullable().describe('A number exactly when the status is scored'),
  components: componentsSchema
    .optional()
    .describe('Named parts of the reward, if the verifier gave any. Whoever may see the reward may see them'),
  text: z.string().describe('The final reply'),
  steps: z.array(step),
  finish: z
    .object(generation)
    .optional()
    .describe('What the trainer said as it ended the episode, apart from any turn'),
  state: z.unknown().optional().describe("The tools' state at the end; the environment owner's alone"),
  details: z.unknown().optional().describe("What the verifier added; the environment owner's alone"),
  workspace: workspaceRecord.optional(),
  fault: fault.optional(),
  verifier_revision: z
    .int()
    .optional()
    .describe(
      'The revision of the built-in verifier that scored it. Revision 1 of the first four did not record itself',
    ),
  undecided: z.boolean().optional().describe("It scored 0 because it used up a built-in verifier's CPU budget"),
  unreadable: z
    .boolean()
    .optional()
    .describe('The plugin verifier fails on this rollout every time, although it scores a control reply'),
  train_step: z.int().optional().describe('The training step, if the trainer said'),
  validation: z.boolean().optional().describe('The trainer played it to measure, and not to learn'),
  truncated: z.boolean().optional().describe('The rollout was too large to store, so only its outcome is here'),
  started_at: z.string(),
  ended_at: z.string(),
});

export type ToolError = z.output<typeof toolError>;
export type Step = z.output<typeof step>;
export type ToolStep = Extract<Step, { type: 'call_tool' }>;
export type FaultRecord = z.output<typeof fault>;
export type EpisodeRecord = z.output<typeof episodeSchema>;

/** `seq` is the episode's place among its run's. */
export interface NumberedEpisode {
  seq: number;
  episode: EpisodeRecord;
}

export type EpisodeLabels = Pick<EpisodeRecord, 'train_step' | 'validation' | 'group'>;

/** All that the policy said at once. */
export interface Turn {
  text: string;
  tool_calls: ToolCall[];
  /** What a reasoning model thought first, where that is not part of `text`. */
  reasoning_content?: string;
  finish_reason?: string;
  usage?: Record<string, unknown>;
}

export interface ToolCall {
  id?: string;
  name: string;
  /** An object, unless the policy wrote something else. */
  arguments: unknown;
}

/** What a verifier judges. */
export interface Rollout {
  text: string;
  steps: Step[];
  state: unknown;
}

export interface ToolDescription {
  name: string;
  description: string;
  input_schema: ParameterSchema;
}

/** A JSON Schema. The keywords that most tools use are named, and any other may appear. */
export interface ParameterSchema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  items?: ParameterSchema;
  properties?: Record<string, ParameterSchema>;
  required?: string[];
  additionalProperties?: boolean | ParameterSchema;
  default?: unknown;
  [keyword: string]: unknown;
}
