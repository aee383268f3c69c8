// What a push adds to a source's folder. Pushed folders and their bundles are stored, so this is a stored format.
import * as z from 'zod';
import type { ToolDescription } from '../../contract/episode.ts';
import type { Split } from '../../contract/operation.ts';

/** Kept beside the manifest, so that the next push installs the same packages. */
export const LOCK_FILE = 'source.lock';

export const EXPORTED = '.exported';
/** The runs of both splits receive this folder. */
export const EXPORTED_LOCK_FOLDER = `${EXPORTED}/lock`;
export const EXPORTED_LOCK = `${EXPORTED_LOCK_FOLDER}/requirements.txt`;
export const EXPORTED_FACTS = `${EXPORTED}/facts.json`;

export function exportedTaskFile(split: Split): string {
  return `${EXPORTED}/${split}.jsonl`;
}

const minorVersion = z.string().regex(/^3\.\d{1,2}$/);
const tool = z.object({ name: z.string(), description: z.string(), input_schema: z.looseObject({}) });

/** The part that a run stores. `Facts`, in `python/tuneplane/_sources/source.py`, explains the fields. */
export const runFactsSchema = z.object({
  lock_digest: z.string(),
  python: z.object({ at_least: minorVersion, below: minorVersion }),
  interactive: z.boolean(),
  dialogue: z.boolean(),
  tools: z.array(tool as z.ZodType<ToolDescription>),
  executes_policy_code: z.boolean(),
  scores_plain_reply: z.boolean().optional(),
});

export const factsSchema = runFactsSchema.extend({
  inputs: z.array(z.string()),
  system: z.string().nullable(),
  /** The tasks' further columns. */
  columns: z.array(z.string()),
  warnings: z.array(z.string()),
});

export type RunFacts = z.output<typeof runFactsSchema>;
export type Facts = z.output<typeof factsSchema>;
export type PythonRange = RunFacts['python'];
