// The schemas that follow from the list of executors.
import * as z from 'zod';
import type { CommonSettings } from '../definition.ts';
import { EXECUTORS } from './list.ts';

export const executorName = z.enum(EXECUTORS.map(({ name }) => name));

/** The key `executors` of server.yaml. */
export const executorSettings = z.strictObject(
  Object.fromEntries(EXECUTORS.flatMap(({ name, settings }) => (settings ? [[name, settings.prefault({})]] : []))),
);

/** An executor's name and settings. It is stored with a run, so that an edit of server.yaml cannot lose the run. */
export type EngineAddress = { executor: string } & CommonSettings;

export function engineAddress(executor: string, settings: z.output<typeof executorSettings>): EngineAddress {
  return { executor, ...settings[executor] };
}
