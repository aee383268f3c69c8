/** Which revision of a built-in verifier scored an episode, and the replies that a verifier could not read. */
export const verdicts = `
alter table episodes add column verifier_revision integer;
alter table episodes add column undecided integer not null default 0;
alter table episodes add column unreadable integer not null default 0;
alter table runs add column undecided bigint not null default 0;
alter table runs add column unreadable bigint not null default 0`;
