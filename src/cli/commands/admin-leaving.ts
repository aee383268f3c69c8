// What an administrator runs when someone leaves, or comes back.

import type { Command } from 'commander';
import type { Belongings, LiveRun, Transfer } from '../../contract/api/ownership.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { api } from '../connection/connection.ts';
import { confirmed } from '../input/confirm.ts';
import { count, table } from '../output/layout.ts';
import { action, type CommandResult, note, warn } from '../output/result.ts';
import { userTable } from '../output/users.ts';

export function addLeavingCommands(admin: Command): void {
  admin
    .command('disable <name>')
    .description("revoke a user's tokens, hold their queued runs, and say what they own and have running")
    .option('--stop', "also stop their runs, and others' runs that send one of their secrets")
    .option('--no-stop', 'leave those runs, and do not ask')
    .action(action(disable));
  admin
    .command('enable <name>')
    .description('let a disabled user in again, with a new token or sign-in')
    .action(action(enable));
  admin
    .command('transfer <user> <to>')
    .description('give all that a user or a group owns to another. Old references keep resolving')
    .option('--dry-run', 'only say what would be transferred')
    .option('--send-secrets', "let their endpoint verifiers send the new owner's secrets of the same names")
    .action(action(transfer));
}

async function disable(name: string, flags: { stop?: boolean }): Promise<CommandResult> {
  const client = await api();
  if ((await client.account()).name === name) return disableSelf(name, flags);
  const user = await client.changeUser(name, { disabled: true });
  const belongings = await client.belongings(name);
  const live = [...belongings.live_runs, ...belongings.runs_with_secrets];
  if (live.length > 0) note(liveRunTable(name, live));
  const stop = live.length > 0 && (flags.stop ?? (await confirmed(`Stop ${count(live.length, 'run')}?`)));
  const stopped = stop ? live.map(({ run_id }) => run_id) : [];
  for (const id of stopped) await client.stop(id);
  const lines = [
    userTable([user]),
    `${name}'s tokens and webhooks are revoked, and no job that starts gets their secrets.`,
    ownsAnything(belongings) &&
      `${name} owns ${ownedText(belongings)}. Hand them over with "tp admin transfer ${name} <to>".`,
    stop && `Stopping ${count(stopped.length, 'run')}.`,
    !stop &&
      live.length > 0 &&
      `Running jobs go on, and queued ones wait. "tp admin disable ${name} --stop" stops them all.`,
  ];
  return { json: { ...user, ...belongings, stopped }, text: lines.filter(Boolean).join('\n') };
}

/** Their token is gone afterwards, so they can neither ask what they own nor stop it. */
async function disableSelf(name: string, { stop }: { stop?: boolean }): Promise<CommandResult> {
  if (stop)
    throw new TrainplaneError('usage', 'To disable yourself, run "tp job cancel-all" first, and leave out --stop.');
  const user = await (await api()).changeUser(name, { disabled: true });
  return { json: user, text: userTable([user]) };
}

async function enable(name: string): Promise<CommandResult> {
  const user = await (await api()).changeUser(name, { disabled: false });
  const advice = `Tokens from before ${name} was disabled stay revoked. "tp token create --user ${name}" issues a new one.`;
  return { json: user, text: `${userTable([user])}\n${advice}` };
}

async function transfer(
  from: string,
  to: string,
  { dryRun, sendSecrets }: { dryRun?: boolean; sendSecrets?: boolean },
): Promise<CommandResult> {
  const result = await (await api()).transfer(from, { to, dry_run: dryRun, send_secrets: sendSecrets });
  warn(result.warnings);
  if (!ownsAnything(result)) return { json: result, text: `${from} owns nothing.` };
  const rows = result.owns.map(({ kind, name }) => ({ kind, was: `${from}/${name}`, now: `${to}/${name}` }));
  const summary = dryRun
    ? `This would give ${to} ${ownedText(result)}. Nothing has changed.`
    : `Gave ${to} ${ownedText(result)}. Shares are kept, and old references still resolve.`;
  return { json: result, text: `${table(rows, '')}\n${summary}`.trimStart() };
}

type Owning = Belongings | Transfer;

const ownsAnything = ({ owns, runs }: Owning) => owns.length + runs > 0;

function ownedText({ owns, runs }: Owning): string {
  const kinds = [...new Set(owns.map(({ kind }) => kind))].map((kind) => {
    const names = owns.filter((one) => one.kind === kind).map(({ name }) => name);
    return `${count(names.length, kind)} (${names.join(', ')})`;
  });
  return [...kinds, ...(runs > 0 ? [count(runs, 'run')] : [])].join(', ');
}

function liveRunTable(name: string, runs: LiveRun[]): string {
  const rows = runs.map(({ run_id, user, state, gpus }) => ({
    run: run_id,
    user,
    state,
    gpus,
    note: user === name ? '' : `its verifier sends a secret of ${name}'s`,
  }));
  return table(rows, '');
}
