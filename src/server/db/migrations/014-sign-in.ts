export const signIn = `
alter table tokens add column expires_at text;
alter table tokens add column last_used_at text`;
