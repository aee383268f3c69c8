/** A group is a row of `users`, so that it owns things under the same foreign keys, and no user can take its name. */
export const groups = `
alter table users add column kind text not null default 'user';
create table group_members (
  group_name text not null references users (name),
  member text not null references users (name),
  added_by text not null,
  primary key (member, group_name)
);
create table former_names (
  kind text not null,
  owner text not null,
  name text not null,
  new_owner text not null references users (name),
  primary key (kind, owner, name)
);
alter table runs add column submitter text not null default '';
update runs set submitter = owner;
create index runs_by_submitter on runs (submitter, ordinal);
alter table runs add column secret_owners text;
alter table volumes add column folder text not null default '';
update volumes set folder = owner || '/' || name`;
