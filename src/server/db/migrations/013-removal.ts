export const removal = `alter table artifacts add column removed_at text`;
