/** What a run with several environments keeps for each. Other runs leave these empty, and add nothing to the index. */
export const mixes = `
alter table runs add column mix_totals text not null default '{}';
alter table runs add column mix_token_hashes text not null default '[]';
alter table episodes add column environment text;
create index episodes_by_environment on episodes (run_id, environment, seq) where environment is not null`;
