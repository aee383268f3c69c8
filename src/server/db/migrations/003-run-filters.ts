/** So that a filtered list of runs costs the same however many others are stored. */
export const runFilters = `
create index runs_by_experiment on runs (experiment, ordinal);
create index runs_by_owner_and_experiment on runs (owner, experiment, ordinal);
create index runs_by_owner_and_state on runs (owner, state, ordinal)`;
