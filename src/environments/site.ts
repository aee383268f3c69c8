import type { AlertRecord } from '../contract/api/alerts.ts';
import type { Alert } from '../contract/api/ingest.ts';
import type { Confinement } from '../contract/isolation.ts';
import type { Runtime } from '../contract/runtime.ts';
import type { Binding } from '../contract/sandbox.ts';
import type { Selection } from '../contract/selection.ts';
import type { Serving } from '../contract/serving.ts';
import type { WorkspaceTerms } from '../contract/workspace.ts';

/** What it takes to run an author's code on this machine. */
export interface Machine {
  scratchDir: string;
  requirementsCache: string;
  runtime: Runtime;
  confinement: Confinement | undefined;
  /** Marks the processes that it starts, so that a later runner can end them. */
  tag: string;
}

/** Where one split of an environment is loaded, and what it is given there. */
export interface Site extends Machine {
  serving: Serving;
  /** Only the first so many of its tasks are served. */
  limit?: number;
  /** Only these of its tasks are served. */
  selection?: Selection;
  /** Of the environment's files. */
  digest: string;
  /** An unpacked bundle, which no job can see. */
  bundleDir: string;
  judge?: Binding;
  sandbox?: Binding;
  /** For `Needs.workspace`. Images and what `setup` wrote are kept in `cacheDir`. */
  workspaces?: WorkspaceTerms & { cacheDir: string; credential?: string };
  /** For `Needs.rubric`. */
  rubricScorer?: RubricScorer;
  /** The secret of `Needs.service`. */
  verifierToken?: string;
}

/** Where a rubric is scored: the run's judge endpoint, or an author's own login. */
export interface RubricScorer {
  url: string;
  token: string | undefined;
  /** A run leaves it out, as its spec has pinned one. */
  rubric?: string;
}

export interface Listeners {
  /** A line for the job's log. */
  onNotice(line: string): void;
  /** A warning that the run keeps, and that its log shows too. */
  onAlert?(alert: Alert): void;
  /** A warning whose cause can end, or its ending. */
  onLastingAlert?(alert: AlertRecord): void;
  /** What plugins print. It may quote answers, so it must never reach a job's log. */
  onPluginOutput?(text: string): void;
}
