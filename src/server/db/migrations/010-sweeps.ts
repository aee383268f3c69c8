/** The sweep that a run is part of, and the episodes that rank it. Other rows add nothing to these indexes. */
export const sweeps = `
alter table runs add column sweep_id text;
create index runs_by_sweep on runs (sweep_id, ordinal) where sweep_id is not null;
create index episodes_of_validation on episodes (run_id, train_step, reward) where validation = 1`;
