/**
 * What is removed keeps its row. A run's sizes are null until it has ended and been measured, and again once it is
 * deleted. The indexes hold all that the sums need, so no sum reads a run's row.
 */
export const removal = `
alter table artifacts add column removed_at text;
alter table artifacts add column cleared_at text;
alter table artifacts add column former_shares text;
alter table volumes add column removed_at text;
alter table volumes add column cleared_at text;
alter table volumes add column renewed_at text;
alter table volumes add column pending text;
alter table volume_contents add column was_read integer not null default 0;
alter table runs add column output_bytes bigint;
alter table runs add column record_bytes bigint;
alter table runs add column package_digest text;
alter table runs add column package_bytes bigint;
create index runs_to_measure on runs (ordinal, owner, state) where output_bytes is null and deleted_at is null;
create index runs_by_size on runs (owner, output_bytes, record_bytes) where output_bytes is not null;
create index runs_by_package on runs (submitter, package_digest, package_bytes) where package_digest is not null`;
