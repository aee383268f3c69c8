// A driver is one way of making an environment, such as our own format or someone else's service. It says what its
// manifest holds, exports its tasks at the push, and plays episodes in a run. All that makes the number trustworthy
// lies outside it: splitting and fingerprinting the tasks, counting attempts, recording episodes and judging faults.

import type * as z from 'zod';
import type { Rollout, ToolDescription, ToolError, Turn } from '../contract/episode.ts';
import type { JsonObject } from '../contract/json.ts';
import type { Complain, Manifest, TaskDeclaration } from '../contract/manifest.ts';
import type { RemotePlay } from '../contract/openenv-play.ts';
import type { Split } from '../contract/operation.ts';
import type { Serving } from '../contract/serving.ts';
import type { ChatMessage, Task } from '../contract/task.ts';
import type { ImageRecord, TaskImages, WorkspaceRecord } from '../contract/workspace.ts';
import type { ListedFile } from '../files/list-files.ts';
import type { TaskNaming } from '../tasks/overlap/split-overlap.ts';
import type { ServedTask } from '../tasks/task-set.ts';
import type { Score } from './score.ts';
import type { Listeners, Machine, Site } from './site.ts';
import type { Traits } from './traits.ts';

/** `Own` is what the driver's keys add to a manifest. */
export type Driver<Own = unknown> = HostedDriver<Own> | ExternalDriver<Own>;

/** How a driver's environments are written and pushed. But for `prepare`, these run in the server, and so never run an author's code. */
export interface Packaging<Own> {
  /** Runs store it, so it never changes. */
  name: string;
  /** The manifest's line that selects this driver and lets the manifest have this key, for messages. */
  selectedBy(key: string): string;
  /** The manifest keys that it takes, all optional. Drivers may share a key whose mappings differ in `kind`. */
  keys: z.ZodRawShape;
  claims(manifest: Manifest & Own): boolean;
  /** Checks what one key's schema cannot, such as a key that is missing. */
  checkManifest?(manifest: Manifest & Own, complain: Complain): void;
  splitsOf(manifest: Manifest & Own): Split[];
  /** The start of a sentence that ends in "its environment.yaml". */
  howToDeclare(split: Split): string;
  /** For `tp env import`, of a driver that runs another framework's environments. */
  importFrom?(nameOrPath: string): Imported;
  /** On the author's machine: gives a folder below the workshop's `scratchDir`, to push in place of `dir`. */
  prepare?(manifest: Manifest & Own, dir: string, workshop: Workshop): Promise<string>;
  /** Adds to the manifest what `prepare` learnt and left in `dir`. The methods below get the result. */
  complete?(manifest: Manifest & Own, dir: string): Manifest & Own;
  contentsOf(manifest: Manifest & Own): Contents;
  /** Throws if the folder cannot be pushed. `shared` lists the files in the shared folders. */
  checkFolder?(manifest: Manifest & Own, shared: ListedFile[]): void;
  /** Gives the same tasks every time. It may write files in `scratchDir`. Undefined if the tasks are not ours to see. */
  exportTasks(manifest: Manifest & Own, dir: string, scratchDir: string): Promise<ExportedTasks | undefined>;
}

/** A driver whose episodes are played and recorded by a run's episode server. */
export interface HostedDriver<Own = unknown> extends Packaging<Own> {
  /** What a run stores for this driver. It must say nothing of the other split. */
  settingsOf(manifest: Manifest & Own, split: Split): DriverSettings;
  traitsOf(serving: Serving): Traits;
  /** Throws whatever would keep episodes from being played, so that the run stops before its trainer starts. */
  load(site: Site, listeners: Listeners): Promise<LoadedDriver>;
}

/** A driver whose episodes the platform never sees. */
export interface ExternalDriver<Own = unknown> extends Packaging<Own> {
  /** A clause that says why, for messages. */
  whyNotHosted: string;
  /** Where a job finds a declared split. Without it, no job can use the environment. */
  urlOf?(manifest: Manifest & Own, split: Split): string | undefined;
  /** What the job's client is told about playing that split. */
  playOf?(manifest: Manifest & Own, split: Split): RemotePlay;
}

export interface Workshop extends Machine {
  onNotice(line: string): void;
}

export interface Imported {
  /** What the environment is called, unless its folder's name says otherwise. */
  name: string;
  /** The manifest's `source`, without `kind`. */
  source: JsonObject;
  /** A folder to copy, and where it goes in the environment. */
  copy?: { from: string; to: string };
  /** What the author should check in the manifest. */
  notes?: string[];
}

export type DriverSettings = Pick<
  Serving,
  'tools' | 'verifier' | 'workspace' | 'unreadable_reply' | 'source' | 'group_by'
>;

/** Which of the folder's files belong to the environment. All paths are relative to the folder. */
export interface Contents {
  /** Paths that must exist, each with the manifest key that names it. */
  declared: { key: string; path: string | undefined; kind: 'file' | 'folder' }[];
  /** Files that tasks are read from. No run receives them. */
  taskFiles: Partial<Record<Split, string>>;
  /** Further files that are pushed, and that no run receives. */
  otherFiles?: string[];
  /** Folders inside those below that are no part of the environment. */
  leftOut?: string[];
  /** Folders that the runs of both splits receive, if they exist. */
  sharedFolders: string[];
  /** The folder that only one split's runs receive. */
  splitFolders: Partial<Record<Split, string>>;
  /** Folders whose content may reach the policy in training, and so is searched for held-out tasks. */
  shownInTraining: string[];
}

/** Task files for the push to read, check for overlap and fingerprint. */
export interface ExportedTasks {
  dir: string;
  /** Names the files below `dir`, and says how to read them. */
  declaration: TaskDeclaration;
  /** Whether code may read columns that the policy is not served. */
  hasReaders: boolean;
  /** Columns that reach the policy in another way than the prompt. */
  shownColumns?: string[];
  /** False where the author cannot change single tasks, and so has no use for a list of them. */
  areRowsEditable?: boolean;
  /** For messages, where the author knows a task by something other than its line. */
  naming?: TaskNaming;
  warnings?: string[];
  /** What would keep a task from being scored well. */
  problemOf?(task: Task): string | undefined;
  /** Of a task's workspace, for admission to check. It throws to refuse the task. */
  imagesOf?(task: Task, split: Split): TaskImages;
}

/** One split of an environment, ready for episodes. Any method that cannot do its part throws an `EpisodeFault`. */
export interface LoadedDriver {
  /** The tools that every task has. An episode may have others. */
  tools: ToolDescription[];
  /** What keeps a tool from being described in full. */
  toolProblems?: string[];
  /** Whether a turn without tool calls may be answered, and so need not end the episode. */
  isDialogue: boolean;
  /** Set if every episode opens with its task's prompt and has just `tools`. Trainers may then show both before the reset. */
  opensAsListed?: boolean;
  /** The manifest's `max_workers`, if each episode holds a worker until it ends. A larger batch is refused. */
  capacity?: number;
  /** Those of its workspaces, for the report. */
  images?: ImageRecord[];
  /** Episodes share no state. Every `deadline` is in epoch milliseconds, and work that misses it is a fault. */
  open(task: ServedTask, deadline: number): DriverEpisode | Promise<DriverEpisode>;
  /** Scores a finished rollout without its episode. It is there exactly when `Traits.scoresStoredRollouts` says so. */
  scoreStored?(task: ServedTask, rollout: Rollout, deadline: number): Score | Promise<Score>;
  close(): Promise<void>;
}

/** An open episode. Its methods are called one at a time, but for `close`, which may come at any moment. */
export interface DriverEpisode {
  /** What the policy is first shown, where that is not the task's prompt. */
  messages?: ChatMessage[];
  /** What the policy did to its workspace, once `finish` has been called. */
  readonly workspace?: WorkspaceRecord;
  /** What the policy may call in its next turn. */
  tools: ToolDescription[];
  /**
   * It gives `answer` the result of each tool call, in order and as soon as it has it. If a call ends the episode, those
   * after it are not run. The policy's mistakes are results, and never faults. Whatever `answer` throws must be passed on.
   */
  takeTurn(turn: Turn, deadline: number, answer: Answer): Promise<TurnResult>;
  /** Called once, after the last turn. It gives the rollout's `state`, if there is any. */
  finish(deadline: number): Promise<unknown>;
  /** Called again after a fault, with the same rollout. */
  score(rollout: Rollout, deadline: number, onReads?: OnReads): Score | Promise<Score>;
  /** Frees what the episode holds, however it ended. It never throws. */
  close(): Promise<void>;
}

export interface TurnResult {
  /** What the environment says next, besides the calls' results. */
  messages?: ChatMessage[];
  done: boolean;
  /** The final reply, if a tool named one. Otherwise it is the text of the last turn without tool calls. */
  reply?: string;
}

/** `display` is the value as the model should read it. */
export type ToolResult = { value: unknown; display: string } | { error: ToolError };

export type Answer = (result: ToolResult) => void;

/** Told what a verifier looked at, such as `task.answer`. `rollout.*` stands for all of the rollout. */
export type OnReads = (reads: string[]) => void;
