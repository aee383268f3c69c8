/** How much of its limits on metrics and samples a run has used. */
export const reportedBytes = `
alter table runs add column metric_bytes bigint not null default 0;
alter table runs add column sample_bytes bigint not null default 0;
alter table runs add column metric_names_bound bigint not null default 0`;
