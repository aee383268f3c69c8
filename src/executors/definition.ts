// An executor describes itself as data, so that the rest of the server asks what it can do and never what it is called.
import * as z from 'zod';
import { imageName } from '../contract/executor.ts';
import type { Executor } from './executor.ts';

export interface ExecutorDefinition<Settings extends CommonSettings = CommonSettings> {
  /** What a profile's `executor` says. Stored runs hold it, so it cannot change. */
  name: string;
  capabilities: Capabilities;
  /** The schema of `executors.<name>` in server.yaml. Every key must be optional or have a default. */
  settings?: z.ZodObject & z.ZodType<Settings>;
  /** The optional profile keys that are this executor's own. Their values reach it in each pool's `NodeRequest`. */
  profileKeys?: z.ZodRawShape;
  create(settings: Settings, paths: ExecutorPaths): Executor;
}

export interface Capabilities {
  /**
   * The runner is a plain process on the server's machine. It uses the server's installation, Python and state
   * directory, and runs the job's command itself, once for all nodes. Otherwise the runner comes from the capsule,
   * reaches the server by its URL, and an agent on each node runs the command.
   */
  runsOnServer: boolean;
  /** Jobs use the server machine's GPUs, which a profile lists as `devices`. Otherwise the engine chooses the GPUs. */
  usesServerGpus: boolean;
  /** Jobs run in containers, and a profile names their `image`. Otherwise bubblewrap confines them. */
  usesContainers: boolean;
  /** The engine gives a node the `cpus` and `memory` that its profile asks for. */
  allocatesCpusAndMemory: boolean;
  /** A job's nodes may wait in the engine's queue after its runner has started. */
  queuesNodes: boolean;
  /** People and limits in the engine can end a job, and only the engine's verdict tells that from a preemption. */
  endsJobs: boolean;
  /** The executor has `images`, so it can export an OCI image for the sandbox. */
  exportsImages: boolean;
}

/** The settings that the server reads too. All others are the executor's own. */
export interface CommonSettings {
  /** Whether the runner may use bubblewrap. Every executor whose runner is not on the server needs this key. */
  bubblewrap?: boolean;
  runner_image?: string;
}

/** The settings that every executor that uses containers has. */
export const CONTAINER_SETTINGS = { runner_image: imageName.optional(), bubblewrap: z.boolean().default(false) };

export interface ExecutorPaths {
  /** Holds each run's private folder. */
  privateRoot: string;
  /** The server's log. */
  logFile: string;
}
