/** The running totals of a run's reward components. No episode that was stored before this has any. */
export const components = `alter table runs add column component_totals text not null default '[]'`;
