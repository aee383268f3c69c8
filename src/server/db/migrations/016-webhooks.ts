export const webhooks = `
create table webhooks (
  id text primary key,
  owner text not null references users (name),
  origin text not null,
  sealed text not null,
  events text not null,
  created_at text not null,
  delivered_at text,
  last_error text,
  given_up integer not null
);
create index webhooks_by_owner on webhooks (owner);
create table deliveries (
  id text primary key,
  ordinal bigint not null,
  webhook_id text not null,
  run_id text not null references runs (id),
  alert_seq bigint,
  attempts integer not null,
  created_at text not null,
  due_at text not null
);
create index deliveries_by_time on deliveries (due_at)`;
