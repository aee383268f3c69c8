import type * as accounts from '../contract/api/accounts.ts';
import type * as browsing from '../contract/api/browsing.ts';
import type { CheckReport, SavedChecks } from '../contract/api/checks.ts';
import type { Comparison, Leaderboard } from '../contract/api/evaluations.ts';
import type { Score, ScoreRequestInput } from '../contract/api/judge.ts';
import type { Finding } from '../contract/api/operations.ts';
import type * as ownership from '../contract/api/ownership.ts';
import type * as registry from '../contract/api/registry.ts';
import type { RunFaultQuery, RunFaults } from '../contract/api/run-faults.ts';
import type { RunTask, RunTaskQuery } from '../contract/api/run-tasks.ts';
import type * as runs from '../contract/api/runs.ts';
import type {
  ExecutorHealth,
  Preview,
  ProfileSummary,
  RuntimeStatus,
  SubmissionInput,
} from '../contract/api/submission.ts';
import type * as sweeps from '../contract/api/sweeps.ts';
import type { IssuedToken } from '../contract/api/tokens.ts';
import type * as webhooks from '../contract/api/webhooks.ts';
import { type JsonTransport, runPath, segment, verbsOf } from './calls.ts';

import { queueApi } from './queue-api.ts';
import { signInApi } from './sign-in-api.ts';
import { storageApi } from './storage-api.ts';

/** A user's side of the API, as far as it is JSON. The command and the console both call it. */
export function jsonApi(http: JsonTransport) {
  const { get, post, remove } = verbsOf(http);

  return {
    ...signInApi(http),
    ...storageApi(http),
    ...queueApi(http),

    account: () => get<accounts.Account>('/api/me'),
    profiles: () => get<ProfileSummary[]>('/api/profiles'),
    executors: () => get<ExecutorHealth[]>('/api/executors'),
    runtimes: () => get<RuntimeStatus[]>('/api/runtimes'),

    doctor: () => post<Finding[]>('/api/doctor'),
    users: () => get<accounts.Account[]>('/api/users'),
    addUser: (name: string, role?: string) => post<IssuedToken>('/api/users', { name, role }),
    changeUser: (name: string, body: accounts.UserChange) =>
      http.json<accounts.User>('PATCH', `/api/users/${segment(name)}`, { body }),
    audit: (query: Partial<accounts.AuditQuery>) => get<accounts.AuditEntry[]>('/api/audit', query),

    groups: () => get<ownership.Group[]>('/api/groups'),
    changeGroup: (name: string, change: Partial<ownership.GroupChange>) =>
      post<ownership.ChangedGroup>(`/api/groups/${segment(name)}`, change),
    belongings: (name: string) => get<ownership.Belongings>(`/api/users/${segment(name)}/belongings`),
    transfer: (name: string, request: Partial<ownership.TransferRequest>) =>
      post<ownership.Transfer>(`/api/users/${segment(name)}/transfer`, request),

    secrets: (owner?: string) => get<accounts.Secret[]>('/api/secrets', { owner }),
    setSecret: (name: string, value: string, owner?: string) =>
      http.json<accounts.Secret>('PUT', `/api/secrets/${segment(name)}`, { query: { owner }, body: { value } }),
    removeSecret: (name: string, owner?: string) => remove(`/api/secrets/${segment(name)}`, { owner }),

    webhooks: () => get<webhooks.Webhook[]>('/api/webhooks'),
    addWebhook: (webhook: Partial<webhooks.NewWebhook>) => post<webhooks.AddedWebhook>('/api/webhooks', webhook),
    testWebhook: (id: string) => post<webhooks.WebhookTest>(`/api/webhooks/${segment(id)}/test`),
    removeWebhook: (id: string) => remove(`/api/webhooks/${segment(id)}`),

    artifacts: (kind: registry.ArtifactKind) => get<registry.Artifact[]>(`/api/registry/${kind}`),
    artifact: (kind: registry.ArtifactKind, ref: string) =>
      get<registry.ArtifactDetail>(`/api/registry/${kind}/resolve`, { ref }),
    saveChecks: (report: CheckReport) => post<SavedChecks>('/api/checks', report),
    tasks: (query: registry.TaskQuery) => get<registry.TaskPage>('/api/tasks', query),
    shares: (kind: registry.ShareKind, ref: string) => get<registry.Shares>('/api/shares', { kind, ref }),
    share: (change: registry.ShareChange) => post<registry.Sharing>('/api/shares', change),

    scoreByRubric: (request: ScoreRequestInput) => post<Score>('/api/rubrics/score', request),

    volumes: () => get<registry.Volume[]>('/api/volumes'),

    preview: (submission: SubmissionInput) => post<Preview>('/api/previews', submission),
    submit: (submission: SubmissionInput) => post<runs.SubmittedRun>('/api/runs', submission),
    previewSweep: (request: sweeps.SweepRequestInput) => post<sweeps.SweepPreview>('/api/sweeps/previews', request),
    submitSweep: (request: sweeps.SweepRequestInput) => post<sweeps.SubmittedSweep>('/api/sweeps', request),

    selectedTasks: (id: string) => get<runs.SelectedTask[]>(runPath(id, '/selection')),
    runs: (query: Partial<runs.RunQuery>) => get<runs.Run[]>('/api/runs', query),
    run: (id: string) => get<runs.RunDetail>(runPath(id)),
    resume: (id: string) => post<runs.SubmittedRun>(runPath(id, '/resume')),
    rescore: (id: string, environment?: string) => post<runs.SubmittedRun>(runPath(id, '/rescore'), { environment }),
    compare: (a: string, b: string) => get<Comparison>('/api/comparison', { a, b }),
    leaderboard: (environment: string) => get<Leaderboard>('/api/leaderboard', { environment }),
    logs: (id: string, query: Partial<runs.LogQuery>) => get<runs.LogPage>(runPath(id, '/logs'), query),
    logWindow: (id: string, query: browsing.LogWindowQuery) =>
      get<browsing.LogWindow>(runPath(id, '/logs/window'), query),
    searchLog: (id: string, query: browsing.LogSearchQuery) =>
      get<browsing.LogMatches>(runPath(id, '/logs/search'), query),
    series: (id: string, query: Partial<browsing.SeriesListQuery> = {}) =>
      get<browsing.SeriesSummary[]>(runPath(id, '/series'), query),
    buckets: (id: string, query: browsing.SeriesQuery) => get<browsing.Bucket[]>(runPath(id, '/series/buckets'), query),
    episodes: (id: string, query: Partial<runs.EpisodeQuery>) =>
      get<runs.StoredEpisode[]>(runPath(id, '/episodes'), query),
    episodeSummaries: (id: string, query: Partial<runs.EpisodeSummaryQuery>) =>
      get<runs.EpisodeSummary[]>(runPath(id, '/episodes/summaries'), query),
    runTasks: (id: string, query: Partial<RunTaskQuery>) => get<RunTask[]>(runPath(id, '/tasks'), query),
    runFaults: (id: string, query: Partial<RunFaultQuery>) => get<RunFaults>(runPath(id, '/faults'), query),
    metrics: (id: string, query: Partial<runs.MetricQuery>) => get<runs.MetricPoint[]>(runPath(id, '/metrics'), query),
    samples: (id: string, query: Partial<runs.SampleQuery>) => get<runs.StoredSample[]>(runPath(id, '/samples'), query),
    outputFiles: (id: string) => get<runs.OutputFile[]>(runPath(id, '/files')),
  };
}
