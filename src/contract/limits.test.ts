import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { formatBytes as bytes } from '../text/sizes.ts';
import { drainRequest } from './api/queue.ts';
import { priority } from './api/quotas.ts';
import { resumption } from './api/submission.ts';
import * as limits from './limits.ts';

const { formatCount: count, DEFAULT_RUN_LIMITS: run, MAX_PUSH_BYTES: push } = limits;

const PAGE = `# Limits

<!-- Generated from src/contract/limits.ts and its test by "npm run docs". -->

Look here when a request, file or run hits a limit. A refusal names the limit and says what to do. Limits apply to new input, and
never to data that is already stored. Only the limits shown with a setting's name can be changed.
[The sandbox](sandbox.md#limits-of-a-program) and [workspaces](workspaces.md#limits) have their own limits.

## What a run prints and reports

If a run exceeds one of these limits, the job continues and the run gets an alert. The first three are
[server settings](server.md#settings), written like \`512M\` or \`2G\`. A run keeps the values that applied when it was submitted.

| what | limit | when exceeded |
| --- | --- | --- |
| The log, \`log_limit\` | ${bytes(run.log_bytes)} | The middle of the log is dropped. Alerts \`log_limit\` and \`log_cut\` |
| Metrics, \`metric_limit\` | ${bytes(run.metric_bytes)} | Later points are dropped. Alert \`metric_limit\` |
| Samples, \`sample_limit\` | ${bytes(run.sample_bytes)} | Later samples are dropped. Alert \`sample_limit\` |
| Metric names | ${count(limits.MAX_METRIC_NAMES)} | Points with new names are dropped. Alert \`metric_names_limit\` |
| Names of reward components | ${limits.MAX_RUN_COMPONENT_NAMES} | New names get no mean or curve, but stay in their episodes. Alert \`component_names_limit\` |
| One call's metrics | ${bytes(limits.MAX_METRICS_CALL_CHARACTERS)} as JSON | The call is dropped. Alert \`records_dropped\` |
| Hyperparameters | ${bytes(limits.MAX_HPARAMS_CHARACTERS)} as JSON | The latest are dropped. Alert \`records_dropped\` |

The last ${bytes(limits.LOG_TAIL_BYTES)} of the log's limit, or half the limit if that is less, is reserved for the log's tail. Once the rest is full,
\`tp job logs\` shows nothing new while the job runs. When the job ends, the log says how many bytes were dropped, and then shows
the tail, with any traceback. A log takes about three times its size on disk while the job runs, and twice its size afterwards.
See also the [memory use with a large log](performance.md#large-logs-and-episodes).

A metric point counts as ${limits.REPORTED_ROW_BYTES} bytes plus its name, so the default allows about ${Math.round(run.metric_bytes / (limits.REPORTED_ROW_BYTES + 20) / 1e6)} million points. A sample counts as ${limits.REPORTED_ROW_BYTES} bytes plus
its JSON. Once the server says that a limit is reached, the SDKs stop writing those records to disk.

These limits raise no alert:

| what | limit | when exceeded |
| --- | --- | --- |
| A log line, ended by a newline or carriage return | ${count(limits.MAX_LOG_LINE_CHARACTERS)} characters | The line is split, with a note. Nothing is lost |
| One sample | ${bytes(limits.MAX_REPORT_BYTES)} | The SDK drops it, and says so in the log |
| A metric's name | ${limits.MAX_METRIC_NAME_CHARACTERS} characters | The name is truncated |

A job's files have no limit. Its episodes and judge tokens are limited only if the server [sets caps](queue.md#caps-on-a-run).

## Episodes

| what | limit | when exceeded |
| --- | --- | --- |
| A message or request | ${bytes(limits.MAX_MESSAGE_BYTES)} | HTTP 413, or the socket closes with 1009 and a reason |
| Environments in a [mix](mixing.md) | ${count(limits.MAX_MIXED_ENVIRONMENTS)} | The submission is refused |
| Open episodes | ${count(limits.MAX_OPEN_EPISODES)} | \`CAPACITY_REACHED\` |
| Episodes waiting on disk for the server, \`episode_backlog_limit\` | ${bytes(run.backlog_bytes)} | A reset waits up to its \`reply_timeout_s\`, then gets \`CAPACITY_REACHED\`. No episode is dropped. Alert \`episode_backlog\` |
| Open sockets | ${count(limits.MAX_SOCKETS)} | HTTP 503 |
| Sessions with a \`session_id\` | ${count(limits.MAX_NAMED_SESSIONS)} | The oldest finished session is forgotten. If none has finished, \`CAPACITY_REACHED\` |
| A plugin's result | ${bytes(limits.MAX_PLUGIN_REPLY_CHARACTERS)} as JSON | A fault. A tool's result counts twice, as a value and as text |
| Tool calls in one turn | ${count(limits.MAX_CALLS_IN_TURN)} | Reaching the limit ends the episode, like \`max_steps\` |
| The results of one turn | ${bytes(limits.MAX_TURN_RESULT_CHARACTERS)} | A fault |
| A score's components | ${limits.MAX_COMPONENTS}, with names of ${limits.MAX_COMPONENT_NAME_CHARACTERS} characters | A fault |
| The reply of a judge, model or endpoint verifier | ${bytes(limits.MAX_SERVICE_REPLY_BYTES)} | A fault |
| An episode's record | ${bytes(limits.MAX_RECORD_BYTES)} | The reward is kept without the text, and the episode is marked \`truncated\` |

## Files

| what | limit |
| --- | --- |
| A row of a task file | ${count(limits.MAX_ROW_CHARACTERS)} characters |
| Values of \`group_by\` in one split | ${limits.MAX_TASK_GROUPS}, of ${limits.MAX_TASK_GROUP_CHARACTERS} characters each |
| A Parquet row group or an Arrow record batch | ${bytes(limits.MAX_ROW_GROUP_BYTES)}, and ${count(limits.MAX_ROW_GROUP_VALUES)} values |
| JSON nesting | ${limits.MAX_JSON_DEPTH} levels |
| Lists and objects in one JSON value | ${count(limits.MAX_JSON_CONTAINERS)} |
| A YAML manifest, config, rubric or settings file, with its aliases expanded | ${bytes(limits.MAX_YAML_BYTES)}, ${count(limits.MAX_YAML_VALUES)} keys and values, and ${limits.MAX_YAML_DEPTH} levels |
| Aliases in a YAML file | ${count(limits.MAX_YAML_ALIASES)} |

The JSON limits apply to task rows, requests, messages, reports, and the results of plugins and services. A dataset is never
refused for its rows. Content that cannot be read is [listed as unscanned](held-out.md#the-verdict).

## Archives

| what | limit, both packed and unpacked |
| --- | --- |
| A job package | ${bytes(limits.MAX_PACKAGE_BYTES)} |
| An environment | ${bytes(push.environment)} |
| A dataset, or a file to filter | ${bytes(push.dataset)} |
| One push to a volume | ${bytes(push.volume)} |
| A plugin | ${bytes(push.plugin)} |
| A rubric | ${bytes(push.rubric)} |

An upload or a backup is refused, and nothing of it is kept, if it has any of these:

- An entry that is not a regular file or folder, such as a link or a device.
- A path that is absolute, contains \`..\`, or has over ${count(limits.MAX_ARCHIVE_PATH_CHARACTERS)} characters.
- More than ${count(limits.MAX_ARCHIVE_ENTRIES)} entries (${count(limits.MAX_SYSTEM_ARCHIVE_ENTRIES)} in a backup), or more than ${limits.FOLDERS_PER_ARCHIVE_ENTRY} times that many folders.
- Over ${bytes(limits.ANY_RATIO_UP_TO_BYTES)} of content with a compression ratio above ${limits.MAX_COMPRESSION_RATIO}. This also applies to a gzipped task file. Archives that \`tp\` packs
  always stay below that ratio.

A sandbox image has the same limits as a backup. Its symbolic links are kept, and its devices are skipped.

### The search for held-out tasks

Anything beyond these limits is listed as unscanned:

- A zip or tar file inside a push is [searched](held-out.md#archives) within the size, entry and ratio limits above, and up to
  ${limits.MAX_NESTED_ARCHIVES} archives deep.
- Content that an earlier release fingerprinted is [rescanned](held-out.md#what-is-stored) on demand if its archive unpacks to at
  most ${bytes(limits.MAX_RESCANNED_BYTES)}.
- A file's fingerprints may take ${limits.MAX_PRINTS_RATIO.plain} times its stored size, or ${count(limits.MAX_PRINTS_RATIO.packed)} times for gzip, Parquet, Arrow, zip and tar. The files of a
  push share another ${bytes(limits.PRINTS_RESERVE_BYTES)}. A file that needs more is searched only up to that point.

## The API

| what | limit |
| --- | --- |
| A JSON body | ${bytes(limits.MAX_REQUEST_BYTES)}, and ${count(limits.MAX_REQUEST_VALUES)} values |
| Tasks listed by \`--tasks\` | ${count(limits.MAX_LISTED_TASKS)} |
| Runs in a sweep | ${limits.MAX_SWEEP_RUNS} |
| [\`--priority\`](queue.md#priorities) | ${priority.minValue} to ${priority.maxValue} |
| [\`--retries\`](queue.md#retries) | ${resumption.shape.retries.unwrap().maxValue} |
| The reason for a [drain](queue.md#maintenance) | ${drainRequest.shape.reason.unwrap().maxLength} characters |
| One user's webhooks | ${limits.MAX_WEBHOOKS} |
| A rollout to score | ${bytes(limits.MAX_RECORD_BYTES)} |
| A batch from a job or a runner | ${bytes(limits.MAX_BATCH_BYTES)} |
| A console sign-in request | ${bytes(limits.MAX_SIGN_IN_BYTES)} |
| A request's URL and headers | ${bytes(limits.MAX_HEADER_BYTES)} |
| Console sessions from one token | ${limits.MAX_CONSOLE_SESSIONS}. A further session ends the oldest |

## Failed logins

If one address sends ${limits.MAX_FAILED_LOGINS} different invalid tokens, tickets or cookies within ${limits.FAILED_LOGIN_WINDOW_S} s, further invalid requests get HTTP 429 with
\`Retry-After\` for the rest of that period. The server logs one warning with the address. Each replica tracks the latest ${count(limits.MAX_WATCHED_ADDRESSES)}
addresses. Behind a proxy, the address is the proxy's.

A valid token is never blocked, so nobody can lock out the users behind a proxy or the jobs on a host. This means that every token
is still checked. The protection against guessing is that a token has 192 random bits.
`;

test('the page is the limits in the code', async () => {
  await expect(PAGE).toMatchFileSnapshot('../../docs/limits.md');
});

test('the page leaves no limit out', () => {
  const template = readFileSync(import.meta.filename, 'utf8');
  expect(Object.keys(limits).filter((name) => name.includes('_') && !template.includes(name))).toEqual([]);
});

test("the Python SDK's copy of a limit is the same", () => {
  const sender = readFileSync(`${import.meta.dirname}/../../python/tuneplane/_reporting/sender.py`, 'utf8');
  expect(sender).toContain(`_MAX_RECORD_BYTES = ${limits.MAX_REPORT_BYTES / limits.MIB} * 1024 * 1024`);
});
