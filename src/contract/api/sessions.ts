import * as z from 'zod';

export const ticket = z.object({ ticket: z.string().describe('Signs one browser in, once, within five minutes') });
export const signIn = z.union([z.strictObject({ ticket: z.string() }), z.strictObject({ token: z.string() })]);

export type Ticket = z.output<typeof ticket>;
export type SignIn = z.output<typeof signIn>;
