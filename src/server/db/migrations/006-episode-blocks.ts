/**
 * Episodes' records move into compressed blocks. Those that were stored before this stay in their rows, since rewriting
 * them would hold up the start. A task's id has no limit, and PostgreSQL cannot index long text, so its start is indexed.
 */
export const episodeBlocks = `
create table episode_blocks (
  run_id text not null references runs (id),
  start bigint not null,
  bytes integer not null,
  content bytea not null,
  primary key (run_id, start)
);
alter table episodes add column record_start bigint;
alter table episodes add column record_bytes integer;
alter table episodes add column prompt_preview text;
create index episodes_by_reward on episodes (run_id, reward, seq);
create index episodes_by_task_index on episodes (run_id, task_index, seq);
create index episodes_by_task_id on episodes (run_id, substr(task_id, 1, 200), seq)`;
