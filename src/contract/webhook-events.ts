export const WEBHOOK_EVENTS = ['run.ended', 'run.alert'] as const;

export type WebhookEvent = (typeof WEBHOOK_EVENTS)[number];
