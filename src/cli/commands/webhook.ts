import { type Command, Option } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { WEBHOOK_EVENTS, type WebhookEvent } from '../../contract/webhook-events.ts';
import { api } from '../connection/connection.ts';
import { readSecret } from '../input/read-secret.ts';
import { ago, count, table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';

export function register(program: Command): void {
  const webhook = program.command('webhook').description('be told when your runs end or raise an alert');
  webhook
    .command('add')
    .description("post to a URL, such as a Slack channel's incoming webhook")
    .argument('[url]', 'by default, it is asked for or read from stdin')
    .addOption(new Option('--only <event>', 'send only this kind of message').choices(WEBHOOK_EVENTS))
    .action(action(add));
  webhook.command('ls').description('list your webhooks, and how their messages fared').action(action(list));
  webhook.command('test <id>').description('send a test message').action(action(test));
  webhook.command('rm <id>').description('remove a webhook, and drop its unsent messages').action(action(remove));
}

async function add(url: string | undefined, { only }: { only?: WebhookEvent }): Promise<CommandResult> {
  const added = await (await api()).addWebhook({
    url: url ?? (await readSecret('The URL')).trim(),
    events: only && [only],
  });
  return {
    json: added,
    text:
      `Added the webhook ${added.id}, for ${added.url}. Try it with "tp webhook test ${added.id}".\n` +
      `A receiver can check signatures with this secret, shown only this once:\n${added.secret}`,
  };
}

async function list(): Promise<CommandResult> {
  const webhooks = await (await api()).webhooks();
  const rows = webhooks.map(({ id, url, events, delivered_at, pending, given_up, last_error }) => ({
    id,
    host: url,
    events: events.join(', '),
    'last delivered': delivered_at && ago(delivered_at),
    pending,
    problem:
      [last_error, given_up > 0 && `Gave up on ${count(given_up, 'message')}.`].filter(Boolean).join(' ') || null,
  }));
  return { json: webhooks, text: table(rows, 'You have no webhooks. Add one with "tp webhook add <url>".') };
}

async function test(id: string): Promise<CommandResult> {
  const result = await (await api()).testWebhook(requireId(id));
  const text = result.delivered
    ? 'The test message was delivered.'
    : `The test message was not delivered. ${result.error}`;
  return { json: result, text, failed: !result.delivered };
}

async function remove(id: string): Promise<CommandResult> {
  return { json: await (await api()).removeWebhook(requireId(id)), text: `Removed the webhook ${id}.` };
}

/** A URL may be a secret, and the audit log records the path of a refused request. */
function requireId(id: string): string {
  if (!id.includes('/')) return id;
  throw new TrainplaneError('usage', 'Give the id of the webhook, and not its URL. "tp webhook ls" lists the ids.');
}
