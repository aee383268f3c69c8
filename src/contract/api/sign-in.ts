import * as z from 'zod';
import { timestamp } from './common.ts';

const notes = z.array(z.string()).describe('What the claims asked for and did not get');

export const signInOptions = z.object({ provider: z.string().nullable().describe('Its name, if one is configured') });

export const departure = z.strictObject({
  return_to: z.string().max(3000).default('/').describe('A page of the console. Anything else is replaced by /'),
  code: z.string().max(100).optional().describe('Signs in the terminal that shows this code, and not the browser'),
});
export const providerPage = z.object({ url: z.string() });
export const providerAnswer = z.strictObject({ query: z.string().describe('As the provider sent the browser back') });
export const arrival = z.object({ user: z.string(), return_to: z.string(), is_terminal: z.boolean(), notes });

export const newTerminal = z.strictObject({ machine: z.string().max(64).default('') });
export const terminal = z.object({
  code: z.string().describe('For the person to type in the browser'),
  token: z.string().describe('It becomes valid once they have done so, and have signed in'),
  expires_in: z.number(),
});
export const terminalProof = z.strictObject({ token: z.string() });
export const terminalOutcome = z.object({
  state: z.enum(['waiting', 'approved', 'refused']),
  reason: z.string().nullable(),
  expires_at: timestamp.nullable().describe('Of the token'),
  notes,
});

export const identity = z.object({ user: z.string(), issuer: z.string(), subject: z.string(), created_at: timestamp });
export const link = z.strictObject({ subject: z.string().min(1).max(255) });

export type SignInOptions = z.output<typeof signInOptions>;
export type Departure = z.input<typeof departure>;
export type Arrival = z.output<typeof arrival>;
export type Terminal = z.output<typeof terminal>;
export type TerminalOutcome = z.output<typeof terminalOutcome>;
export type Identity = z.output<typeof identity>;
