import type * as z from 'zod';
import type { JsonObject } from '../contract/json.ts';
import type { Operation } from '../contract/operation.ts';

export interface CommandRequest {
  operation: Operation;
  /** Valid by the recipe's schema. */
  config: JsonObject;
  /** The profile's `key=value` overrides. */
  overrides: string[];
  /** How messages name config.yaml. */
  configName: string;
}

/** A method: what its config.yaml may say, and the command that follows from that. */
export interface Recipe {
  /** `framework/method` */
  name: string;
  /** Raise it whenever the same config would come to run differently; locked experiments then have to upgrade. */
  version: string;
  summary: string;
  frameworkVersion: string;
  runtimeId: string;
  /** What each key of config.yaml means. */
  parameters: Record<string, string>;
  configSchema: z.ZodType<JsonObject>;
  /** The files of a new experiment, by name. */
  template: Record<string, string>;
  /** Refuses an operation that the config does not provide for. */
  command(request: CommandRequest): string[];
}
