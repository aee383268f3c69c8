import { InvalidArgumentError } from 'commander';
import { parseTimeLimit } from '../../text/duration.ts';

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

/** An ISO time, from a date, a date and a time, or how long ago. With no zone it is UTC's, as a quota's day is. */
export function moment(text: string): string {
  const [, date, time = '00:00', zone = 'Z'] = DATE.exec(text.trim()) ?? [];
  const at = date ? Date.parse(`${date}T${time}${zone}`) : Date.now() - (parseTimeLimit(text) ?? Number.NaN) * 1000;
  // JavaScript would take 30 February for a day in March.
  const isReal = !Number.isNaN(at) && (!date || new Date(date).toISOString().startsWith(date));
  if (isReal) return new Date(Math.max(0, at)).toISOString();
  throw new InvalidArgumentError(
    'Give a date such as 2030-01-31, a time such as 2030-01-31T08:00, or an age such as 30d.',
  );
}
