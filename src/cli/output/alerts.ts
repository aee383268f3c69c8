import { alertPeriod } from '../../contract/alert-text.ts';
import type { RunDetail } from '../../contract/api/runs.ts';
import { ago } from './layout.ts';

/** One that is over says so before its message, which speaks in the present. */
export function alertLines({ alerts, ended_at }: RunDetail): string[] {
  return alerts.map((alert) => {
    const { code, message, over } = alert;
    const period = alertPeriod(alert, Boolean(ended_at), ago);
    return over ? `alert ${code}: ${period} It said: ${message}` : `alert ${code}: ${message} ${period}`.trimEnd();
  });
}
