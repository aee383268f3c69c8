/** The sweep that a run is part of. Other runs add nothing to the index. */
export const sweeps = `
alter table runs add column sweep_id text;
create index runs_by_sweep on runs (sweep_id, ordinal) where sweep_id is not null`;
