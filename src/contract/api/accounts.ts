import * as z from 'zod';
import { AUDIT_ACTIONS } from '../audit-actions.ts';
import { name, timestamp, variableValue } from './common.ts';
import { quota, quotaChange, usage } from './quotas.ts';

export const role = z.enum(['admin', 'operator', 'viewer']);

export const user = z.object({ name: z.string(), role, disabled: z.boolean(), quota, created_at: timestamp });
export const account = user.extend({ usage, groups: z.array(z.string()) });

export const newUser = z.strictObject({ name, role: role.default('operator') });
export const userChange = z.strictObject({ role, disabled: z.boolean(), quota: quotaChange }).partial();

export const ownerQuery = z.object({
  owner: name.optional().describe('A group that the caller is a member of; by default, the caller'),
});

export const secret = z.object({ name: z.string(), updated_at: timestamp });
export const secretValue = z.strictObject({ value: variableValue.min(4, 'a secret needs at least 4 characters') });

export const auditEntry = z.object({
  ordinal: z.number(),
  at: timestamp,
  actor: z.string(),
  action: z.string(),
  subject: z.string(),
  detail: z.string(),
});
export const auditQuery = z.object({
  actor: z.string().optional(),
  actor_part: z.string().optional().describe("Part of the actor's name"),
  action: z.enum(AUDIT_ACTIONS).optional(),
  subject: z.string().optional().describe('Part of the subject or of the detail, in either case'),
  before: z.coerce.number().optional().describe("An entry's ordinal"),
  limit: z.coerce.number().int().min(1).max(10_000).default(100),
});

export type Role = z.output<typeof role>;
export type User = z.output<typeof user>;
export type Account = z.output<typeof account>;
export type UserChange = z.output<typeof userChange>;
export type Secret = z.output<typeof secret>;
export type AuditEntry = z.output<typeof auditEntry>;
export type AuditQuery = z.output<typeof auditQuery>;
