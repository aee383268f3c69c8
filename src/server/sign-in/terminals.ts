// `tp login` is handed its token at once, and the token becomes valid when a person has typed its code and signed in.
// So no secret waits in the database, and deleting a user's tokens also ends a sign-in that was not yet collected.
import { randomInt } from 'node:crypto';
import type { Terminal, TerminalOutcome } from '../../contract/api/sign-in.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { hashOf, randomToken, timeIn } from '../accounts/tokens.ts';
import { now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';
import { dropStale, PENDING_LIFETIME_S } from './pending.ts';

/** With no vowels and no digits, a code spells no word and has no look-alikes. */
const LETTERS = 'BCDFGHJKLMNPQRSTVWXZ';

const UNDECIDED: TerminalOutcome = { state: 'waiting', reason: null, expires_at: null, notes: [] };

export async function openTerminal(db: Db, machine: string): Promise<Terminal> {
  const token = randomToken('user');
  const code = Array.from({ length: 8 }, () => LETTERS[randomInt(LETTERS.length)]).join('');
  const label = machine ? `tp login on ${machine}` : 'tp login';
  await dropStale(db, 'terminal_sign_ins');
  await db
    .insertInto('terminal_sign_ins')
    .values({ hash: hashOf(token), code, label, outcome: null, expires_at: timeIn(PENDING_LIFETIME_S) })
    .execute();
  return { token, code: `${code.slice(0, 4)}-${code.slice(4)}`, expires_in: PENDING_LIFETIME_S };
}

export function terminalWithCode(db: Db, typed: string) {
  return requireWaiting(db, 'code', typed.toUpperCase().replace(/[\s-]/g, ''));
}

export async function requireWaiting(db: Db, key: 'code' | 'hash', value: string) {
  const terminal = await live(db).where(key, '=', value).where('outcome', 'is', null).executeTakeFirst();
  if (terminal) return terminal;
  throw new TrainplaneError(
    'not_found',
    'No terminal is waiting with that code. Check it for a typo, or run "tp login" again for a new one.',
  );
}

/** Only the first outcome counts. */
export async function settleTerminal(db: Db, hash: string, outcome: Partial<TerminalOutcome>): Promise<void> {
  await db
    .updateTable('terminal_sign_ins')
    .set({ outcome: JSON.stringify({ ...UNDECIDED, ...outcome }), expires_at: timeIn(PENDING_LIFETIME_S) })
    .where('hash', '=', hash)
    .where('outcome', 'is', null)
    .execute();
}

export async function outcomeOf(db: Db, token: string): Promise<TerminalOutcome> {
  const terminal = await live(db).where('hash', '=', hashOf(token)).executeTakeFirst();
  if (terminal) return terminal.outcome ? JSON.parse(terminal.outcome) : UNDECIDED;
  return { ...UNDECIDED, state: 'refused', reason: 'The code was not confirmed in time. Run "tp login" again.' };
}

function live(db: Db) {
  return db.selectFrom('terminal_sign_ins').selectAll().where('expires_at', '>', now());
}
