export const AUDIT_ACTIONS = [
  'push',
  'share',
  'unshare',
  'submit',
  'evaluate',
  'filter',
  'stop',
  'delete',
  'refusal',
  'user',
  'group',
  'transfer',
  'token',
  'sign-in',
  'secret',
  'webhook',
  'maintenance',
] as const;

export type AuditAction = (typeof AUDIT_ACTIONS)[number];
