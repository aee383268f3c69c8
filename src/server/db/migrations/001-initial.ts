export const initial = `
create table locks (name text primary key, taken_at text not null);
insert into locks values ('queue', ''), ('users', ''), ('registry', ''), ('deployment', '');
create table deployment (id text primary key, shared_dir text not null, storage_root text not null);

create table users (
  name text primary key,
  role text not null,
  disabled integer not null,
  quota text not null,
  created_at text not null
);
create table tokens (
  id text primary key,
  owner text not null references users (name),
  hash text not null unique,
  label text not null,
  created_at text not null
);
create table sessions (
  hash text primary key,
  kind text not null,
  token_hash text not null,
  expires_at text not null
);
create table secrets (
  owner text not null references users (name),
  name text not null,
  sealed text not null,
  updated_at text not null,
  primary key (owner, name)
);
create table audit_log (
  ordinal bigint not null,
  at text not null,
  actor text not null,
  action text not null,
  subject text not null,
  detail text not null
);
create index audit_log_by_ordinal on audit_log (ordinal);

create table artifacts (
  kind text not null,
  owner text not null references users (name),
  name text not null,
  version text not null,
  digest text not null,
  archives text not null,
  details text not null,
  produced_by text,
  created_at text not null,
  primary key (kind, owner, name, version)
);
create index artifacts_by_producer on artifacts (produced_by);
create table volumes (
  owner text not null references users (name),
  name text not null,
  files integer not null,
  bytes bigint not null,
  updated_at text not null,
  primary key (owner, name)
);
create table volume_contents (
  owner text not null,
  name text not null,
  since text not null,
  prints text not null
);
create index volume_contents_by_volume on volume_contents (owner, name, since);
create table shares (
  kind text not null,
  owner text not null references users (name),
  name text not null,
  grantee text not null,
  may_evaluate integer not null,
  primary key (kind, owner, name, grantee)
);

create table runs (
  id text primary key,
  ordinal bigint not null,
  owner text not null references users (name),
  experiment text not null,
  operation text not null,
  state text not null,
  reason text,
  exit_code integer,
  spec text not null,
  follow_ups text not null,
  environment text,
  evaluated_tasks text,
  measurement text,
  gpus integer not null,
  gpu_grant text not null,
  executor_handle text,
  exit_record text,
  replica text,
  runner_token_hash text unique,
  job_token_hash text unique,
  judge_token_hash text unique,
  environment_judge_token_hash text unique,
  needs_cleanup integer not null,
  hparams text not null,
  scored bigint not null,
  faulted bigint not null,
  abandoned bigint not null,
  reward_sum double precision not null,
  faults text not null,
  sandbox_faults bigint not null,
  created_at text not null,
  started_at text,
  stop_requested_at text,
  ended_at text,
  deleted_at text
);
create index runs_by_ordinal on runs (ordinal);
create index runs_by_owner on runs (owner, ordinal);
create index runs_by_state on runs (state, ordinal);
create index runs_by_environment on runs (environment, ordinal);
create index runs_by_evaluated_tasks on runs (evaluated_tasks);
create index runs_by_end on runs (ended_at);
create index runs_to_clean_up on runs (needs_cleanup);

create table judge_use (
  run_id text primary key references runs (id),
  requests bigint not null,
  cached bigint not null,
  failed bigint not null,
  prompt_tokens bigint not null,
  completion_tokens bigint not null
);
create table stream_positions (
  run_id text not null references runs (id),
  stream text not null,
  stored_to bigint not null,
  primary key (run_id, stream)
);
create table log_chunks (
  run_id text not null references runs (id),
  seq bigint not null,
  lines_before bigint not null,
  line_count integer not null,
  content text not null,
  primary key (run_id, seq)
);
create table episodes (
  run_id text not null references runs (id),
  seq bigint not null,
  status text not null,
  task_index integer not null,
  task_id text not null,
  episode_id text not null,
  attempt integer,
  finished integer not null,
  group_id bigint,
  fault text,
  train_step bigint,
  reward double precision,
  record text not null,
  primary key (run_id, seq),
  constraint only_scored_has_reward check ((status = 'scored') = (reward is not null))
);
create index episodes_by_status on episodes (run_id, status, seq);
create index episodes_by_step on episodes (run_id, train_step, seq);
create index episodes_by_group on episodes (run_id, group_id, seq);
create table alerts (
  run_id text not null references runs (id),
  seq bigint not null,
  code text not null,
  message text not null,
  primary key (run_id, seq)
);
create table metric_points (
  run_id text not null references runs (id),
  seq bigint not null,
  metric text not null,
  step double precision not null,
  value double precision,
  non_finite text,
  at double precision not null,
  primary key (run_id, seq)
);
create index metric_points_by_step on metric_points (run_id, metric, step);
create table series_buckets (
  run_id text not null references runs (id),
  width integer not null,
  kind text not null,
  name text not null,
  bucket bigint not null,
  first_step double precision not null,
  last_step double precision not null,
  counted bigint not null,
  gaps bigint not null,
  total double precision not null,
  low double precision,
  high double precision,
  primary key (run_id, width, kind, name, bucket)
);
create table samples (
  run_id text not null references runs (id),
  seq bigint not null,
  step double precision,
  sample text not null,
  primary key (run_id, seq)
)`;
