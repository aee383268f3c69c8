import type { Command } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { requireActsAs } from '../connection/acting.ts';
import { api } from '../connection/connection.ts';
import { readSecret } from '../input/read-secret.ts';
import { ago, table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';

const OWNER = ['--owner <group>', "a group's, for the endpoint verifiers of its environments"] as const;

type Flags = { owner?: string };

export function register(program: Command): void {
  const secret = program.command('secret').description('store keys for your jobs');
  secret
    .command('set <NAME>')
    .description('store a secret, asked for or read from stdin. HF_TOKEN reaches all your jobs; others need --secret')
    .argument('[value]', 'the value, if you do not mind it in your shell history')
    .option(...OWNER)
    .action(action(setSecret));
  secret
    .command('ls')
    .description("list your secrets' names")
    .option(...OWNER)
    .action(action(listSecrets));
  secret
    .command('rm <NAME>')
    .description('remove a secret')
    .option(...OWNER)
    .action(action(removeSecret));
}

async function setSecret(name: string, value: string | undefined, { owner }: Flags): Promise<CommandResult> {
  if (!/^[A-Za-z_]\w*$/.test(name)) {
    // It may be NAME=value, so it is neither sent nor shown.
    throw new TrainplaneError('usage', 'Give the name alone, in letters, digits and "_". The value is asked for.');
  }
  await requireActsAs(owner);
  const secret = await (await api()).setSecret(name, value ?? (await readSecret(`The value of ${name}`)), owner);
  if (owner) return { json: secret, text: `Stored ${name} for the endpoint verifiers of ${owner}.` };
  return {
    json: secret,
    text: `Stored ${name}. ${name === 'HF_TOKEN' ? 'All your jobs get it.' : `Give it to a job with --secret ${name}.`}`,
  };
}

async function listSecrets({ owner }: Flags): Promise<CommandResult> {
  await requireActsAs(owner);
  const secrets = await (await api()).secrets(owner);
  const rows = secrets.map(({ name, updated_at }) => ({ secret: name, updated: ago(updated_at) }));
  return {
    json: secrets,
    text: table(rows, `${owner ? `${owner} has` : 'You have'} no secrets. Store one with "tp secret set <NAME>".`),
  };
}

async function removeSecret(name: string, { owner }: Flags): Promise<CommandResult> {
  await requireActsAs(owner);
  return { json: await (await api()).removeSecret(name, owner), text: `Removed ${name}.` };
}
