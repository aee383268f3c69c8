// How the episode server talks to plugins, in either language.
//
// A *host* is one confined process per plugin entry. It reads `spawn <id>` and `kill <id>` from stdin. Each *worker*
// that it spawns connects to the server's Unix socket, sends its id on a line, and then answers one JSON line with
// one JSON line. A worker serves one episode at a time, which is why a hung call can fault no other. Before it
// answers, it may call that episode's workspace, as contract/workspace-calls.ts describes.

import type { Rollout, ToolDescription, Turn } from '../../contract/episode.ts';
import type { JsonObject } from '../../contract/json.ts';
import type { Outage } from '../../contract/plugin-signals.ts';
import type { Task } from '../../contract/task.ts';

export type PluginRole = 'tool' | 'verifier';

/** A request as a worker reads it. */
export type WorkerRequest<Given = Task, Judged = Rollout> =
  | { op: 'load' }
  | { op: 'open'; task: Given }
  | { op: 'call'; name: string; arguments: JsonObject }
  | { op: 'respond'; text: string }
  | { op: 'state' }
  | { op: 'close' }
  | {
      op: 'verify';
      task: Given;
      rollout: Judged;
      watch: boolean;
      /** A verifier that hangs while it waits for a service is told from one that hangs on the reply by dying instead. */
      exit_if_connected_after_s?: number;
    };

/** A request as the server sends it, with its task in JSON already. */
export type OutgoingRequest = WorkerRequest<{ json: string }, object> | SourceRequest;

/** A source's workers get these in place of `call` and `respond`. */
type SourceRequest = { op: 'turn'; turn: Turn } | { op: 'score' };

export interface WorkerReply {
  result?: unknown;
  /** The result as text, in the plugin language's own spelling. */
  display?: string;
  /** The plugin ended the episode. */
  done?: boolean;
  /** The final reply that the plugin named as it did so. */
  reply?: string | null;
  /** With `watch`: what the verifier looked at. */
  reads?: string[];
  /** A tool's ordinary exception, for the model to read. */
  error?: string;
  /** Why the arguments' own types refused them, for the model to read. The tool was not called. */
  invalid?: string;
  /** The sandbox or judge failed during this request. That is a fault whatever the plugin made of it. */
  outage?: Outage;
  /** `is_outage` means that the exception points to a service or the machine, and not to what the plugin was given. */
  fault?: {
    type: string;
    detail: string;
    is_outage: boolean;
    /** Set where a source's adapter found that the scoring had failed. It is in our own words. */
    scoring_problem?: string;
  };
}

/** The `result` of `load`. */
export interface PluginDescription {
  tools: ToolDescription[];
  dialogue: boolean;
  /** What keeps a tool from being described in full, for `tp env check` to report. */
  problems?: string[];
}

/** The wire protocol's own verbs. `respond` and `close` are hooks, and so no tools either. */
export const RESERVED_TOOL_NAMES = ['reset', 'step', 'state'];
