/** The images of a run's workspaces, with their digests. */
export const images = `alter table runs add column images text not null default '[]'`;
