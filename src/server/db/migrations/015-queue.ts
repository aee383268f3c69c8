/** `runs_for_usage` holds every column that the usage report reads, since a run's row is kilobytes long. */
export const queue = `
alter table runs add column priority integer not null default 0;
alter table runs add column place bigint;
alter table runs add column launched_at text;
alter table runs add column quota_groups text not null default '[]';
alter table runs add column profile_gpus text;
alter table runs add column retries integer not null default 0;
alter table runs add column retry_number integer not null default 0;
alter table runs add column retry_pending integer not null default 0;
alter table runs add column retried_by text;
create index runs_to_retry on runs (retry_pending);
create index runs_for_usage on runs (gpus, profile_gpus, ended_at, started_at, submitter, quota_groups);
create table maintenance (id integer primary key, reason text, drained_by text not null, since text not null)`;
