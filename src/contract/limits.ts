// Every limit that a user can meet, but for the sandbox's. docs/limits.md is generated from these by "npm run docs".
export const KIB = 2 ** 10;
export const MIB = 2 ** 20;
export const GIB = 2 ** 30;
const TIB = 2 ** 40;

// Requests to the server
export const MAX_REQUEST_BYTES = 4 * MIB;
export const MAX_REQUEST_VALUES = 100_000;
export const MAX_HEADER_BYTES = 16 * KIB;
export const MAX_SIGN_IN_BYTES = 4 * KIB;
/** Of one record in a spool, such as an episode, and so of a rollout that is sent to the judge. */
export const MAX_RECORD_BYTES = 32 * MIB;
/** A record is JSON inside a JSON string, and escaping can double it. */
export const MAX_BATCH_BYTES = 2 * MAX_RECORD_BYTES + MIB;

// Submissions
/** Their ids are values of one request. */
export const MAX_LISTED_TASKS = 99_000;
export const MAX_SWEEP_RUNS = 256;

// Webhooks
export const MAX_WEBHOOKS = 10;

// Signing in
export const MAX_FAILED_LOGINS = 20;
export const FAILED_LOGIN_WINDOW_S = 60;
export const MAX_WATCHED_ADDRESSES = 10_000;
export const MAX_CONSOLE_SESSIONS = 100;

// JSON and YAML
/** Python's json module gives up a little short of 1,000. */
export const MAX_JSON_DEPTH = 512;
export const MAX_JSON_CONTAINERS = 2_000_000;
export const MAX_YAML_BYTES = 4 * MIB;
export const MAX_YAML_DEPTH = 100;
export const MAX_YAML_VALUES = 50_000;
export const MAX_YAML_ALIASES = 1000;

// Task files
export const MAX_ROW_CHARACTERS = 16 * MIB;
export const MAX_ROW_GROUP_BYTES = 512 * MIB;
export const MAX_ROW_GROUP_VALUES = 100_000_000;
/** How many values the column of `group_by` may have in one split. Each gets curves, and a row in reports. */
export const MAX_TASK_GROUPS = 256;
export const MAX_TASK_GROUP_CHARACTERS = 100;

// Archives
export const MAX_PACKAGE_BYTES = 200 * MIB;
export const MAX_PUSH_BYTES = { environment: 2 * GIB, dataset: TIB, volume: TIB, plugin: 32 * MIB, rubric: MIB };
export const MAX_ARCHIVE_ENTRIES = 200_000;
/** Those that paths only imply count too, as each costs an inode. */
export const FOLDERS_PER_ARCHIVE_ENTRY = 5;
/** How deep the search for held-out tasks follows archives inside archives. */
export const MAX_NESTED_ARCHIVES = 4;
/** Of a stored archive whose fingerprints an earlier release took, and that is scanned again while a request waits. */
export const MAX_RESCANNED_BYTES = 64 * MIB;
/**
 * How large a file's fingerprints may be, in times its stored size. Lines of one letter come to 40 times their size, and a
 * long system prompt in every row compresses several hundredfold.
 */
export const MAX_PRINTS_RATIO = { plain: 64, packed: 2000 };
/** What the files of a push share beyond that, since a floor for each would add up over many small files. */
export const PRINTS_RESERVE_BYTES = 8 * MIB;
export const MAX_SYSTEM_ARCHIVE_ENTRIES = 20_000_000;
export const MAX_ARCHIVE_PATH_CHARACTERS = 1024;
/** With gzip -9, one JSON row repeated comes to 412 and zeros to 1,028. At the level that we pack with, zeros come to 229. */
export const MAX_COMPRESSION_RATIO = 500;
export const ANY_RATIO_UP_TO_BYTES = 64 * MIB;

// The episode server
export const MAX_MESSAGE_BYTES = 16 * MIB;
export const MAX_MIXED_ENVIRONMENTS = 64;
export const MAX_OPEN_EPISODES = 16_384;
export const MAX_SOCKETS = 32_768;
export const MAX_NAMED_SESSIONS = 65_536;
export const MAX_CALLS_IN_TURN = 1024;
/** The results of one turn's calls, together, as the model reads them. */
export const MAX_TURN_RESULT_CHARACTERS = 64 * MIB;
/** A tool's result travels twice in it, as a value and as text. */
export const MAX_PLUGIN_REPLY_CHARACTERS = 64 * MIB;
export const MAX_SERVICE_REPLY_BYTES = 4 * MIB;
export const MAX_COMPONENTS = 64;
export const MAX_COMPONENT_NAME_CHARACTERS = 100;

// What a run prints and reports
/** The defaults of the settings `log_limit`, `metric_limit`, `sample_limit` and `episode_backlog_limit`. */
export const DEFAULT_RUN_LIMITS = {
  log_bytes: GIB,
  metric_bytes: 8 * GIB,
  sample_bytes: 4 * GIB,
  backlog_bytes: 4 * GIB,
};
export const LOG_TAIL_BYTES = 4 * MIB;
export const MAX_LOG_LINE_CHARACTERS = 16 * MIB;
/** The SDKs check it, and Python's has a copy. */
export const MAX_REPORT_BYTES = 16 * MIB;
export const MAX_METRICS_CALL_CHARACTERS = 4 * MIB;
export const MAX_METRIC_NAMES = 20_000;
/** PostgreSQL cannot index much longer text. */
export const MAX_METRIC_NAME_CHARACTERS = 500;
/** About what a point or a sample takes in the database, besides its name or its text. */
export const REPORTED_ROW_BYTES = 128;
export const MAX_HPARAMS_CHARACTERS = MIB;
/** How many reward components a run keeps a mean for. */
export const MAX_RUN_COMPONENT_NAMES = 256;

export type RunLimits = typeof DEFAULT_RUN_LIMITS;

/** As in "200,000". `toLocaleString` would load ICU, which takes longer than a short command. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}
