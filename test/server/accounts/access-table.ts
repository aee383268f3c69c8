// Who may call each route. The things asked for are private, and are called alice's.

/** A member and a former member of a group call too. access.test.ts derives their statuses from these. */
export const CALLERS = ['owner', 'other user', 'viewer', 'admin', 'job token', 'runner', 'nobody'] as const;

/** A status for each caller, in that order. */
const OPEN = [200, 200, 200, 200, 200, 200, 200];
const ANY_USER = [200, 200, 200, 200, 401, 401, 401];
const OPERATORS = [200, 200, 403, 200, 401, 401, 401];
const ADMINS = [403, 403, 403, 200, 401, 401, 401];
const OWNER_READS = [200, 404, 404, 404, 401, 401, 401];
const OWNER_WRITES = [200, 404, 403, 404, 401, 401, 401];
const RUN_READERS = [200, 404, 404, 200, 401, 401, 401];
const RUN_WRITERS = [200, 404, 403, 200, 401, 401, 401];
const RUNNER = [401, 401, 401, 401, 401, 200, 401];
/** None of these callers has one. judge.test.ts calls with it. */
const JUDGE_TOKEN_ONLY = [401, 401, 401, 401, 401, 401, 401];
/** None of these callers is that. console-api.test.ts calls as it. */
const CONSOLE_PAGE_ONLY = [403, 403, 403, 403, 403, 403, 403];

export interface Row {
  expected: number[];
  /** The path with its parameters, if it has any. Words in capitals are filled in from `names`. */
  path?: string;
  body?: () => unknown;
  /** What a list holds for those who may not see alice's things. */
  hidesOthers?: boolean;
  /** The administrator's list has them too. */
  adminSees?: boolean;
  /** It is about alice herself, so her group's members are treated as any other user. */
  isPersonal?: boolean;
  /** Only the first caller who is let in finds the thing. In a group that is the member, and alice then finds it gone. */
  usesUp?: boolean;
}

export const names: Record<string, string> = {};
export const tokens: Record<string, string | undefined> = {};
export const bodies: Record<string, unknown> = {};
const batch = () => ({ sender: 'test', start: 0, end: 1, lines: [] });
const sample = () => ({ rubric: 'alice/kind@1', task: { prompt: 'Hi' }, rollout: { text: 'Hello' } });
const archive = () => bodies.archive;
const submission = () => bodies.submission;
export const grid = [{ key: 'seed', values: ['1'] }];
const sweep = () => ({ submission: bodies.submission, grid });

// Rows that use something up come last, and each is tried by those who must be refused first.
export const ROWS: Record<string, Row> = {
  'GET /api/health': { expected: OPEN },
  'GET /api/openapi.json': { expected: OPEN },
  'GET /api/ready': { expected: OPEN },
  'GET /metrics': { expected: ANY_USER },
  'POST /api/doctor': { expected: ADMINS, body: () => ({}) },
  'GET /api/me': { expected: ANY_USER },
  'POST /api/tickets': { expected: ANY_USER },
  'POST /api/session': { expected: CONSOLE_PAGE_ONLY, body: () => ({ token: tokens.owner }) },
  'DELETE /api/session': { expected: CONSOLE_PAGE_ONLY },
  'GET /api/sign-in': { expected: OPEN },
  'POST /api/sign-in/begin': { expected: CONSOLE_PAGE_ONLY, body: () => ({}) },
  'POST /api/sign-in/finish': { expected: CONSOLE_PAGE_ONLY, body: () => ({ query: '' }) },
  // With no provider here, a caller who is let in is told so (422), or that the user is not linked (404).
  'POST /api/sign-in/terminals': { expected: OPEN.map(() => 422), body: () => ({}) },
  'POST /api/sign-in/terminals/outcome': { expected: OPEN, body: () => ({ token: 'unknown' }) },
  'GET /api/identities': { expected: ADMINS },
  'PUT /api/identities/{name}': {
    expected: ADMINS.map((status) => (status === 200 ? 422 : status)),
    path: '/api/identities/alice',
    body: () => ({ subject: 'a' }),
  },
  'DELETE /api/identities/{name}': {
    expected: ADMINS.map((status) => (status === 200 ? 404 : status)),
    path: '/api/identities/alice',
  },
  'GET /api/profiles': { expected: ANY_USER },
  'GET /api/runtimes': { expected: ANY_USER },
  'GET /api/executors': { expected: ADMINS },
  'GET /api/users': { expected: ADMINS },
  'POST /api/users': { expected: ADMINS, body: () => ({ name: 'newcomer' }) },
  'PATCH /api/users/{name}': { expected: ADMINS, path: '/api/users/alice', body: () => ({ quota: { gpus: 99 } }) },
  'GET /api/groups': { expected: ANY_USER },
  'POST /api/groups/{name}': { expected: ADMINS, path: '/api/groups/team', body: () => ({ add: ['alice'] }) },
  'GET /api/users/{name}/belongings': { expected: ADMINS, path: '/api/users/OWNER/belongings' },
  'POST /api/users/{name}/transfer': {
    expected: ADMINS,
    path: '/api/users/OWNER/transfer',
    body: () => ({ to: 'vera', dry_run: true }),
  },
  'GET /api/webhooks': { expected: ANY_USER, hidesOthers: true, isPersonal: true },
  'POST /api/webhooks/{id}/test': { expected: OWNER_WRITES, path: '/api/webhooks/WEBHOOK/test', isPersonal: true },
  'DELETE /api/webhooks/{id}': { expected: OWNER_READS, path: '/api/webhooks/WEBHOOK', isPersonal: true },
  'POST /api/webhooks': { expected: OPERATORS, body: () => ({ url: names.RECEIVER, events: ['run.alert'] }) },
  'GET /api/audit': { expected: ADMINS },
  'GET /api/quotas': { expected: ANY_USER },
  'GET /api/usage': { expected: ADMINS, path: '/api/usage?since=2020-01-01T00:00:00Z' },
  'GET /api/maintenance': { expected: ADMINS },
  'POST /api/maintenance/drain': { expected: ADMINS, body: () => ({}) },
  'POST /api/maintenance/resume': { expected: ADMINS },
  'POST /api/runs/cancel-all': {
    isPersonal: true,
    expected: [200, 403, 403, 200, 401, 401, 401],
    body: () => ({ user: 'alice', dry_run: true }),
  },
  'GET /api/tokens': {
    isPersonal: true,
    expected: [200, 403, 403, 200, 401, 401, 401],
    path: '/api/tokens?user=alice',
  },
  'POST /api/tokens': {
    isPersonal: true,
    expected: [200, 403, 403, 200, 401, 401, 401],
    body: () => ({ user: 'alice' }),
  },
  'GET /api/secrets': { isPersonal: true, expected: ANY_USER, hidesOthers: true },
  'DELETE /api/secrets/{name}': { isPersonal: true, expected: OWNER_READS, path: '/api/secrets/KEY' },
  'PUT /api/secrets/{name}': { expected: OPERATORS, path: '/api/secrets/KEY', body: () => ({ value: 'long enough' }) },
  'GET /api/registry/{kind}': { expected: ANY_USER, path: '/api/registry/environment', hidesOthers: true },
  'GET /api/registry/{kind}/resolve': {
    expected: OWNER_READS,
    path: '/api/registry/environment/resolve?ref=alice/sums',
  },
  'POST /api/registry/{kind}': {
    expected: OPERATORS,
    path: '/api/registry/dataset?name=d&version=v1&digest=FILES',
    body: archive,
  },
  'POST /api/checks': {
    expected: OWNER_WRITES,
    body: () => ({
      ref: 'alice/sums',
      digest: names.SUMS,
      checks: [{ name: 'shortcuts', status: 'passed', message: '' }],
    }),
  },
  'GET /api/tasks': { expected: OWNER_READS, path: '/api/tasks?ref=alice/sums' },
  'GET /api/volumes': { expected: ANY_USER, hidesOthers: true },
  'POST /api/volumes/{name}': { expected: OPERATORS, path: '/api/volumes/v?digest=FILES', body: archive },
  'GET /api/storage': { expected: ADMINS },
  'GET /api/storage/owner': {
    isPersonal: true,
    expected: [200, 403, 403, 200, 401, 401, 401],
    path: '/api/storage/owner?owner=alice',
  },
  'POST /api/removals': {
    expected: RUN_WRITERS,
    body: () => ({ kind: 'environment', ref: 'alice/sums', dry_run: true }),
  },
  'DELETE /api/volume-files': { expected: RUN_WRITERS, path: '/api/volume-files?ref=alice/notes' },
  'POST /api/run-deletions/previews': { expected: RUN_WRITERS, body: () => ({ run: names.ENDED }) },
  // A run that the caller may not see is skipped, as one that does not exist is.
  'POST /api/run-deletions': { expected: OPERATORS, body: () => ({ run_ids: [names.LIVE] }) },
  'GET /api/shares': { expected: OWNER_READS, path: '/api/shares?kind=environment&ref=alice/sums' },
  'POST /api/shares': {
    expected: OWNER_WRITES,
    body: () => ({ kind: 'environment', ref: 'alice/sums', add: ['alice'] }),
  },
  'GET /api/runs': { expected: ANY_USER, path: '/api/runs?search=sums&all=true', hidesOthers: true, adminSees: true },
  'POST /api/packages': { expected: OPERATORS, body: archive },
  'POST /api/previews': { expected: OWNER_WRITES, body: submission },
  'POST /api/runs': { expected: OWNER_WRITES, body: submission },
  'POST /api/sweeps/previews': { expected: OWNER_WRITES, body: sweep },
  'POST /api/sweeps': { expected: OWNER_WRITES, body: sweep },
  'POST /api/sweeps/{id}/stop': { expected: RUN_WRITERS, path: '/api/sweeps/SWEEP/stop' },
  'GET /api/runs/{id}': { expected: RUN_READERS },
  'GET /api/runs/{id}/logs': { expected: RUN_READERS },
  'GET /api/runs/{id}/logs/window': { expected: RUN_READERS },
  'GET /api/runs/{id}/logs/search': { expected: RUN_READERS, path: '/api/runs/LIVE/logs/search?text=ready' },
  'GET /api/runs/{id}/series': { expected: RUN_READERS },
  'GET /api/runs/{id}/series/buckets': {
    expected: RUN_READERS,
    path: '/api/runs/LIVE/series/buckets?kind=reward&name=step',
  },
  'GET /api/runs/{id}/episodes': { expected: [200, 404, 404, 403, 401, 401, 401] },
  'GET /api/runs/{id}/episodes/summaries': { expected: [200, 404, 404, 403, 401, 401, 401] },
  'GET /api/runs/{id}/logs/text': { expected: RUN_READERS },
  'GET /api/runs/{id}/faults': { expected: [200, 404, 404, 403, 401, 401, 401] },
  'GET /api/runs/{id}/tasks': { expected: [200, 404, 404, 403, 401, 401, 401] },
  'GET /api/runs/{id}/selection': { expected: [200, 404, 404, 403, 401, 401, 401], path: '/api/runs/CHOOSY/selection' },
  // The owner is let in, and told that the run has no episodes yet.
  'POST /api/runs/{id}/dataset': {
    expected: [400, 404, 403, 403, 401, 401, 401],
    body: () => ({ name: 'rows', version: 'v1', format: 'sft' }),
  },
  'GET /api/runs/{id}/metrics': { expected: RUN_READERS },
  'GET /api/runs/{id}/samples': { expected: RUN_READERS },
  'GET /api/runs/{id}/files': { expected: RUN_READERS },
  'GET /api/runs/{id}/files/content': { expected: RUN_READERS, path: '/api/runs/LIVE/files/content?path=token' },
  'POST /api/runs/{id}/stop': { expected: RUN_WRITERS, path: '/api/runs/ENDED/stop' },
  'POST /api/runs/{id}/resume': { expected: [200, 404, 403, 403, 401, 401, 401], path: '/api/runs/FAILED/resume' },
  'POST /api/runs/{id}/rescore': { expected: OWNER_WRITES, path: '/api/runs/SCORED/rescore', body: () => ({}) },
  'GET /api/comparison': { expected: [200, 404, 404, 403, 401, 401, 401], path: '/api/comparison?a=SCORED&b=SCORED' },
  'GET /api/leaderboard': { expected: OWNER_READS, path: '/api/leaderboard?environment=alice/sums' },
  'POST /api/filter': { expected: OWNER_WRITES, path: '/api/filter?ref=alice/sums&digest=FILES', body: archive },
  'POST /api/ingest/reports': { expected: [401, 401, 401, 401, 200, 401, 401], body: batch },
  // With no judge here, a caller who is let in is told so (422), or that the rubric is not theirs (404).
  'POST /api/rubrics/score': { expected: [422, 404, 403, 404, 401, 401, 401], body: sample },
  'POST /api/judge/rubric': { expected: JUDGE_TOKEN_ONLY, body: sample },
  'POST /api/judge/v1/chat/completions': { expected: JUDGE_TOKEN_ONLY, body: () => ({ messages: ['Hi'] }) },
  'POST /api/runner/credentials': { expected: RUNNER },
  'GET /api/runner/rollouts': { expected: RUNNER },
  'GET /api/runner/standing': { expected: RUNNER },
  // A local run's runner is let in, and told that it has no nodes.
  'POST /api/runner/nodes': {
    expected: [401, 401, 401, 401, 401, 409, 401],
    body: () => ({ stage: 'job', runner: '', token: '', mounts: [] }),
  },
  'GET /api/runner/spec': { expected: RUNNER },
  'GET /api/runner/archives/{digest}': { expected: RUNNER, path: '/api/runner/archives/TRAIN_BUNDLE' },
  'POST /api/runner/streams/{kind}': { expected: RUNNER, path: '/api/runner/streams/episodes', body: batch },
  'POST /api/runner/spools/{kind}': {
    expected: RUNNER,
    path: '/api/runner/spools/logs?sender=test&start=0',
    body: () => '"a"\n',
  },
  'POST /api/runner/dataset': { expected: RUNNER, path: '/api/runner/dataset?digest=FILES', body: archive },
  // The second of owner and administrator to try finds it gone.
  'DELETE /api/tokens/{id}': { isPersonal: true, expected: OWNER_READS, path: '/api/tokens/SPARE_TOKEN' },
  'DELETE /api/runs/{id}': { usesUp: true, expected: OWNER_WRITES, path: '/api/runs/ENDED' },
  'POST /api/runner/launch': { expected: RUNNER },
  'POST /api/runner/exit': {
    expected: RUNNER,
    body: () => ({ state: 'failed', exit_code: 1, reason: null, ended_at: new Date().toISOString() }),
  },
};

/** The routes that take an owner, asked to act for the group. Its members may, and nobody else. */
export const FOR_THE_GROUP: Record<string, Omit<Row, 'expected'>> = {
  'PUT /api/secrets/KEY?owner=team': { body: () => ({ value: 'long enough' }) },
  'GET /api/secrets?owner=team': {},
  'DELETE /api/secrets/KEY?owner=team': { usesUp: true },
  'POST /api/registry/dataset?owner=team&name=shared&version=v1&digest=FILES': { body: archive },
  'POST /api/volumes/shared?owner=team&digest=FILES': { body: archive },
};
