/** PostgreSQL refuses a sum that overflows. */
const SUM = 'coalesce(sum(case when reward > 1e290 then 1e290 when reward < -1e290 then -1e290 else reward end), 0)';
const scoredOfRun = (validation: 0 | 1) =>
  `from episodes where episodes.run_id = runs.id and status = 'scored' and validation = ${validation}`;

/**
 * Which episodes were played for validation, which were cut off, and their tokens. Release 0.2.0 kept the first only in
 * the record, just before "group" or "started_at", and counted such episodes in the run's mean.
 */
export const generation = `
alter table episodes add column validation integer not null default 0;
alter table episodes add column cut_off integer not null default 0;
alter table episodes add column prompt_tokens integer;
alter table episodes add column completion_tokens integer;
alter table runs add column validation_scored bigint not null default 0;
alter table runs add column validation_sum double precision not null default 0;
update episodes set validation = 1
  where run_id in (select id from runs where operation = 'train')
  and (record like '%"validation":true,"group":%' or record like '%"validation":true,"started_at":%');
update runs set
  validation_scored = (select count(*) ${scoredOfRun(1)}),
  validation_sum = (select ${SUM} ${scoredOfRun(1)}),
  reward_sum = (select ${SUM} ${scoredOfRun(0)})
  where id in (select run_id from episodes where validation = 1)`;
