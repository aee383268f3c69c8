/**
 * When each alert applied, and how many of a run's episodes were cut off at a token limit. No episode was marked as cut
 * off before migration 9, so the runs that had ended by then are not read.
 */
export const alertPeriods = `
alter table alerts add column subject text;
alter table alerts add column raised_at text;
alter table alerts add column ended_at text;
alter table alerts add column first_step bigint;
alter table alerts add column last_step bigint;
alter table runs add column cut_off bigint not null default 0;
update runs set cut_off = (select count(*) from episodes where episodes.run_id = runs.id and episodes.cut_off = 1)
  where ended_at is null or ended_at >= (select applied_at from schema_migrations where version = 9)`;
