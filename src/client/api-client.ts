import type { Readable } from 'node:stream';
import type * as accounts from '../contract/api/accounts.ts';
import type { Comparison, Leaderboard } from '../contract/api/evaluations.ts';
import type { Score, ScoreRequestInput } from '../contract/api/judge.ts';
import type { Finding } from '../contract/api/operations.ts';
import type * as registry from '../contract/api/registry.ts';
import type * as runs from '../contract/api/runs.ts';
import type {
  ExecutorHealth,
  Preview,
  ProfileSummary,
  RuntimeStatus,
  SubmissionInput,
} from '../contract/api/submission.ts';
import { type Endpoint, Transport } from './transport.ts';

const segment = encodeURIComponent;
const runPath = (id: string, rest = '') => `/api/runs/${segment(id)}${rest}`;

/** A user's side of the API. */
export function apiClient(endpoint: () => Endpoint) {
  const http = new Transport(endpoint);
  const get = <Reply>(path: string, query = {}) => http.json<Reply>('GET', path, { query });
  const post = <Reply>(path: string, body: unknown = {}) => http.json<Reply>('POST', path, { body });
  const remove = (path: string) => http.json<{ ok: true }>('DELETE', path);

  return {
    account: () => get<accounts.Account>('/api/me'),
    profiles: () => get<ProfileSummary[]>('/api/profiles'),
    executors: () => get<ExecutorHealth[]>('/api/executors'),
    runtimes: () => get<RuntimeStatus[]>('/api/runtimes'),

    doctor: () => post<Finding[]>('/api/doctor'),
    users: () => get<accounts.User[]>('/api/users'),
    addUser: (name: string, role?: string) => post<accounts.IssuedToken>('/api/users', { name, role }),
    changeUser: (name: string, body: accounts.UserChange) =>
      http.json<accounts.User>('PATCH', `/api/users/${segment(name)}`, { body }),
    audit: (query: Partial<accounts.AuditQuery>) => get<accounts.AuditEntry[]>('/api/audit', query),

    tokens: (user?: string) => get<accounts.Token[]>('/api/tokens', { user }),
    issueToken: (request: { user?: string; label?: string }) => post<accounts.IssuedToken>('/api/tokens', request),
    revokeToken: (id: string) => remove(`/api/tokens/${segment(id)}`),

    secrets: () => get<accounts.Secret[]>('/api/secrets'),
    setSecret: (name: string, value: string) =>
      http.json<accounts.Secret>('PUT', `/api/secrets/${segment(name)}`, { body: { value } }),
    removeSecret: (name: string) => remove(`/api/secrets/${segment(name)}`),

    artifacts: (kind: registry.ArtifactKind) => get<registry.Artifact[]>(`/api/registry/${kind}`),
    artifact: (kind: registry.ArtifactKind, ref: string) =>
      get<registry.ArtifactDetail>(`/api/registry/${kind}/resolve`, { ref }),
    push: (kind: registry.ArtifactKind, query: registry.PushQuery, archive: Readable) =>
      http.json<registry.Pushed>('POST', `/api/registry/${kind}`, { query, archive }),
    filter: (query: { ref: string; digest: string }, archive: Readable) =>
      http.stream('POST', '/api/filter', { query, archive }),
    share: (change: registry.ShareChange) => post<registry.Sharing>('/api/shares', change),

    scoreByRubric: (request: ScoreRequestInput) => post<Score>('/api/rubrics/score', request),

    volumes: () => get<registry.Volume[]>('/api/volumes'),
    pushVolume: (name: string, query: { digest: string; replace: boolean }, archive: Readable) =>
      http.json<registry.Volume>('POST', `/api/volumes/${segment(name)}`, { query, archive }),

    uploadPackage: (archive: Readable) => http.json<{ digest: string }>('POST', '/api/packages', { archive }),
    preview: (submission: SubmissionInput) => post<Preview>('/api/previews', submission),
    submit: (submission: SubmissionInput) => post<runs.RunDetail>('/api/runs', submission),

    runs: (query: Partial<runs.RunQuery>) => get<runs.Run[]>('/api/runs', query),
    run: (id: string) => get<runs.RunDetail>(runPath(id)),
    stop: (id: string) => post<runs.RunDetail>(runPath(id, '/stop')),
    resume: (id: string) => post<runs.RunDetail>(runPath(id, '/resume')),
    rescore: (id: string, environment?: string) => post<runs.RunDetail>(runPath(id, '/rescore'), { environment }),
    compare: (a: string, b: string) => get<Comparison>('/api/comparison', { a, b }),
    leaderboard: (environment: string) => get<Leaderboard>('/api/leaderboard', { environment }),
    deleteRun: (id: string) => remove(runPath(id)),
    logs: (id: string, query: Partial<runs.LogQuery>) => get<runs.LogPage>(runPath(id, '/logs'), query),
    episodes: (id: string, query: Partial<runs.EpisodeQuery>) =>
      get<runs.StoredEpisode[]>(runPath(id, '/episodes'), query),
    metrics: (id: string, query: Partial<runs.MetricQuery>) => get<runs.MetricPoint[]>(runPath(id, '/metrics'), query),
    samples: (id: string, query: Partial<runs.PageQuery>) => get<runs.StoredSample[]>(runPath(id, '/samples'), query),
    outputFiles: (id: string) => get<runs.OutputFile[]>(runPath(id, '/files')),
    outputFile: (id: string, path: string) => http.stream('GET', runPath(id, '/files/content'), { query: { path } }),
  };
}

export type ApiClient = ReturnType<typeof apiClient>;
