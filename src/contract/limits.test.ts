import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { formatBytes as bytes } from '../text/sizes.ts';
import * as limits from './limits.ts';

const { formatCount: count, DEFAULT_RUN_LIMITS: run, MAX_PUSH_BYTES: push } = limits;

const PAGE = `# Limits

<!-- Generated from src/contract/limits.ts and its test by "npm run docs". -->

A refusal names the limit and what to do. Limits apply to what arrives, never to what is already stored. Only those of a run
are settings. [The sandbox](sandbox.md) and [workspaces](workspaces.md#limits) have their own.

## What a run prints and reports

Past one of these the job goes on, and the run gets an alert. The first three are [settings](server.md#settings), written
like \`512M\` or \`2G\`, and a run keeps the values that it was submitted under.

| what | limit | past it |
| --- | --- | --- |
| The log, \`log_limit\` | ${bytes(run.log_bytes)} | The middle is left out; see below. Alerts \`log_limit\` and \`log_cut\` |
| Metrics, \`metric_limit\` | ${bytes(run.metric_bytes)} | Later points are dropped. Alert \`metric_limit\` |
| Samples, \`sample_limit\` | ${bytes(run.sample_bytes)} | Later samples are dropped. Alert \`sample_limit\` |
| Metric names | ${count(limits.MAX_METRIC_NAMES)} | New names are dropped, and known ones go on. Alert \`metric_names_limit\` |
| Names of reward components | ${limits.MAX_RUN_COMPONENT_NAMES} | New names get no mean and no curve, and stay in their episodes. Alert \`component_names_limit\` |
| One call's metrics | ${bytes(limits.MAX_METRICS_CALL_CHARACTERS)} as JSON | The call is dropped. Alert \`records_dropped\` |
| Hyperparameters | ${bytes(limits.MAX_HPARAMS_CHARACTERS)} as JSON | The latest are dropped. Alert \`records_dropped\` |

The log is stored as it comes until ${bytes(limits.LOG_TAIL_BYTES)} is left of its limit, or half if that is less. From there the
runner holds only that much of the latest output, so \`tp job logs\` shows nothing new while the job runs. When it ends, the log
gets a line that says how many bytes were left out, and then the tail, where a traceback is. A log takes about three times
its size on disk while the job runs, and twice afterwards.

\`.ci/full log-flood\` has a job print 5 GiB under the defaults, with and without newlines. On a 2-core Linux machine the server
peaks at 177 MiB resident, and the runner at 170 MiB while the job prints.

A point counts as ${limits.REPORTED_ROW_BYTES} bytes plus its name, so the default holds about ${Math.round(run.metric_bytes / (limits.REPORTED_ROW_BYTES + 20) / 1e6)} million. A sample counts as
${limits.REPORTED_ROW_BYTES} bytes plus its JSON. Once the server says that a limit is reached, the SDKs stop writing such records to disk.

These raise no alert:

| what | limit | past it |
| --- | --- | --- |
| A line of the log | ${count(limits.MAX_LOG_LINE_CHARACTERS)} characters | It is broken, with a note, and nothing is lost. A carriage return ends a line too |
| One sample | ${bytes(limits.MAX_REPORT_BYTES)} | The SDK drops it, and says so in the log |
| A metric's name | ${limits.MAX_METRIC_NAME_CHARACTERS} characters | It is cut short |

The files that a job writes are not limited. Nor are its episodes and judge tokens, unless the server [caps them](server.md#caps-on-a-run).

## Episodes

| what | limit | past it |
| --- | --- | --- |
| A message or request | ${bytes(limits.MAX_MESSAGE_BYTES)} | HTTP 413, or the socket closes with 1009 and a reason |
| Environments in a [mix](mixing.md) | ${count(limits.MAX_MIXED_ENVIRONMENTS)} | The submission is refused |
| Open episodes | ${count(limits.MAX_OPEN_EPISODES)} | \`CAPACITY_REACHED\` |
| Episodes waiting on disk for the server, \`episode_backlog_limit\` | ${bytes(run.backlog_bytes)} | A reset waits for room, up to its \`reply_timeout_s\`, and then gets \`CAPACITY_REACHED\`. None is dropped. Alert \`episode_backlog\` |
| Open sockets | ${count(limits.MAX_SOCKETS)} | HTTP 503 |
| Sessions with a \`session_id\` | ${count(limits.MAX_NAMED_SESSIONS)} | The oldest finished one is forgotten, or else \`CAPACITY_REACHED\` |
| A plugin's result | ${bytes(limits.MAX_PLUGIN_REPLY_CHARACTERS)} as JSON | A fault. A tool's result counts twice, as a value and as text |
| Tool calls in one turn | ${count(limits.MAX_CALLS_IN_TURN)} | A turn that reaches it ends the episode, as reaching \`max_steps\` does |
| The results of one turn | ${bytes(limits.MAX_TURN_RESULT_CHARACTERS)} | A fault |
| A score's components | ${limits.MAX_COMPONENTS}, with names of ${limits.MAX_COMPONENT_NAME_CHARACTERS} characters | A fault |
| The reply of a judge, model or endpoint verifier | ${bytes(limits.MAX_SERVICE_REPLY_BYTES)} | A fault |
| An episode's record | ${bytes(limits.MAX_RECORD_BYTES)} | Its reward is kept without its text, marked \`truncated\` |

## Files

| what | limit |
| --- | --- |
| A row of a task file | ${count(limits.MAX_ROW_CHARACTERS)} characters |
| Values of \`group_by\` in one split | ${limits.MAX_TASK_GROUPS}, of ${limits.MAX_TASK_GROUP_CHARACTERS} characters each |
| A Parquet row group or an Arrow record batch | ${bytes(limits.MAX_ROW_GROUP_BYTES)}, and ${count(limits.MAX_ROW_GROUP_VALUES)} values |
| JSON's nesting | ${limits.MAX_JSON_DEPTH} levels |
| Lists and objects in one piece of JSON | ${count(limits.MAX_JSON_CONTAINERS)} |
| A YAML file: manifest, config, rubric or settings | ${bytes(limits.MAX_YAML_BYTES)}, ${count(limits.MAX_YAML_VALUES)} keys and values, ${limits.MAX_YAML_DEPTH} levels; all with its aliases written out |
| Aliases in a YAML file | ${count(limits.MAX_YAML_ALIASES)} |

JSON's limits hold for task rows, requests, messages, reports, and the results of plugins and services. A dataset is not
refused for its rows: what cannot be read is [listed as unscanned](held-out.md).

## Archives

| what | limit, both packed and unpacked |
| --- | --- |
| A job package | ${bytes(limits.MAX_PACKAGE_BYTES)} |
| An environment | ${bytes(push.environment)} |
| A dataset, or a file to filter | ${bytes(push.dataset)} |
| One push to a volume | ${bytes(push.volume)} |
| A plugin | ${bytes(push.plugin)} |
| A rubric | ${bytes(push.rubric)} |

An upload or a backup is refused, and leaves nothing behind, if it has:

- anything but plain files and folders, such as a link or a device, or a path that is absolute or has \`..\`;
- more than ${count(limits.MAX_ARCHIVE_ENTRIES)} entries (${count(limits.MAX_SYSTEM_ARCHIVE_ENTRIES)} in a backup), or ${limits.FOLDERS_PER_ARCHIVE_ENTRY} times as many folders;
- a path of over ${count(limits.MAX_ARCHIVE_PATH_CHARACTERS)} characters;
- over ${bytes(limits.ANY_RATIO_UP_TO_BYTES)} of content at over ${limits.MAX_COMPRESSION_RATIO} times its own size. This holds for a gzipped task file too. What \`tp\` packs
  stays below that ratio, even if it is all zeros.

A zip or tar archive among the pushed files is [searched](held-out.md#archives) within the same sizes, entries and ratio, and
${limits.MAX_NESTED_ARCHIVES} archives deep. What lies beyond is listed as unscanned. What an earlier release fingerprinted is
[scanned again](held-out.md#what-is-stored) if its stored archive unpacks to at most ${bytes(limits.MAX_RESCANNED_BYTES)}.

A file's [fingerprints](held-out.md#what-is-stored) may take ${limits.MAX_PRINTS_RATIO.plain} times its stored size, or ${count(limits.MAX_PRINTS_RATIO.packed)} times for gzip, Parquet, Arrow, zip and tar.
Beyond that, the files of a push share ${bytes(limits.PRINTS_RESERVE_BYTES)}. A file that needs more is searched up to there and listed as unscanned.

A sandbox's image is held to a backup's numbers, but keeps its symbolic links, and its devices are passed over.

## The API

| what | limit |
| --- | --- |
| A JSON body | ${bytes(limits.MAX_REQUEST_BYTES)}, and ${count(limits.MAX_REQUEST_VALUES)} values |
| The tasks that \`--tasks\` lists | ${count(limits.MAX_LISTED_TASKS)} |
| The runs of a sweep | ${limits.MAX_SWEEP_RUNS} |
| One user's webhooks | ${limits.MAX_WEBHOOKS} |
| A rollout to score | ${bytes(limits.MAX_RECORD_BYTES)} |
| A batch from a job or a runner | ${bytes(limits.MAX_BATCH_BYTES)} |
| A sign-in to the console | ${bytes(limits.MAX_SIGN_IN_BYTES)} |
| The address and headers | ${bytes(limits.MAX_HEADER_BYTES)} |
| Console sessions from one token | ${limits.MAX_CONSOLE_SESSIONS}; a further one ends the oldest |

## Failed logins

After ${limits.MAX_FAILED_LOGINS} different wrong tokens, tickets or cookies from one address within ${limits.FAILED_LOGIN_WINDOW_S} s, further ones get HTTP 429 with
\`Retry-After\` for the rest of that time. The server's log gets one warning with the address.

A valid token is never held up, so nobody can lock out the users behind a proxy or the jobs on a host. Every token is
therefore still checked, and what defeats guessing is that a token has 192 random bits. Each replica remembers the latest
${count(limits.MAX_WATCHED_ADDRESSES)} addresses. Behind a proxy, the address is the proxy's.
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
