const GROUPS = `
  select run_id, coalesce(group_id, -1) as group_id, coalesce(environment, '') as environment, count(*) as rollouts,
    coalesce(sum(completion_tokens), 0) as tokens, count(completion_tokens) as with_tokens, min(reward) as low, max(reward) as high
  from episodes
  where status = 'scored' and validation = 0 and run_id in (select id from runs where operation = 'train')
  group by run_id, group_id, environment`;
const IS_GROUP = 'group_id >= 0 and rollouts > 1';
const sumOfFlat = (column: string) => `sum(case when ${IS_GROUP} and low = high then ${column} else 0 end)`;

/**
 * What reports need of an attempt, and how much of a run's generation went to groups without variance. That is counted
 * here for the runs that are stored already. Only those that have not ended need a row for each group.
 */
export const signals = `
alter table episodes add column task_group text;
alter table episodes add column components text;
create table rollout_groups (
  run_id text not null references runs (id),
  group_id bigint not null,
  environment text not null,
  rollouts bigint not null,
  tokens bigint not null,
  low double precision not null,
  high double precision not null,
  primary key (run_id, group_id, environment)
);
create table generation_totals (
  run_id text not null references runs (id),
  environment text not null,
  rollouts bigint not null,
  tokens bigint not null,
  with_tokens bigint not null,
  group_count bigint not null,
  flat_rollouts bigint not null,
  flat_tokens bigint not null,
  primary key (run_id, environment)
);
insert into rollout_groups
  select run_id, group_id, environment, rollouts, tokens, low, high from (${GROUPS}) as counted
  where group_id >= 0 and run_id in (select id from runs where ended_at is null);
insert into generation_totals
  select run_id, environment, sum(rollouts), sum(tokens), sum(with_tokens), sum(case when ${IS_GROUP} then 1 else 0 end),
    ${sumOfFlat('rollouts')}, ${sumOfFlat('tokens')}
  from (${GROUPS}) as counted group by run_id, environment`;
