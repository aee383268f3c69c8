export const signIn = `
alter table tokens add column expires_at text;
alter table tokens add column last_used_at text;
alter table tokens add column origin text;
create table identities (
  issuer text not null,
  subject text not null,
  owner text not null references users (name) on delete cascade,
  created_at text not null,
  primary key (issuer, subject),
  unique (issuer, owner)
);
create table claimed_groups (
  name text primary key references users (name) on delete cascade,
  claim text not null
);
create table browser_sign_ins (
  hash text primary key,
  state text not null,
  nonce text not null,
  verifier text not null,
  redirect_uri text not null,
  return_to text not null,
  terminal text,
  expires_at text not null
);
create table terminal_sign_ins (
  hash text primary key,
  code text not null unique,
  label text not null,
  outcome text,
  expires_at text not null
)`;
