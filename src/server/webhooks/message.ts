import type { EvaluationReport } from '../../contract/api/evaluations.ts';
import type { Alert } from '../../contract/api/ingest.ts';
import type { RunDetail } from '../../contract/api/runs.ts';
import { runPage } from '../../contract/console-path.ts';
import type { WebhookEvent } from '../../contract/webhook-events.ts';

/** Slack cuts a message off at 40,000 characters, and a reason may hold a whole traceback. */
const MAX_TEXT_CHARACTERS = 1500;

/** Slack shows `text`, and takes no notice of the rest. */
export interface Message {
  text: string;
  type: WebhookEvent | 'test';
  timestamp: string;
  data: object;
}

interface Occasion {
  /** As `describeRun` gives it to the webhook's owner. */
  run: RunDetail;
  /** Without it, the message says that the run has ended. */
  alert?: Alert;
  timestamp: string;
  publicUrl: string | undefined;
}

export function messageFor({ run, alert, timestamp, publicUrl }: Occasion): Message {
  const { run_id, user, experiment, operation, state, reason, exit_code, started_at, ended_at, report, retried_by } =
    run;
  const url = publicUrl ? publicUrl + runPage(run_id) : null;
  const environments = run.environments.map(({ ref }) => ref);
  const subject = `${run_id} (${operation} ${experiment}${environments.length > 0 ? ` on ${environments.join(', ')}` : ''})`;
  const common = { run_id, user, experiment, operation, environments, url };
  if (alert) {
    const text = slackText([`${subject} raised the alert ${alert.code}.`, alert.message], url);
    return { text, type: 'run.alert', timestamp, data: { ...common, alert } };
  }
  const alerts = [...new Set(run.alerts.map(({ code }) => code))];
  const isOver = (code: string) => run.alerts.every((one) => one.code !== code || one.over);
  const lines = [
    `${subject} ${state}.`,
    retried_by && `It is tried again as ${retried_by}.`,
    report && scoreLine(report),
    alerts.length > 0 && `Alerts: ${alerts.map((code) => (isOver(code) ? `${code} (over)` : code)).join(', ')}.`,
    reason,
  ];
  const data = {
    ...common,
    state,
    reason,
    exit_code,
    started_at,
    ended_at,
    retried_by,
    alerts,
    report: report && summaryOf(report),
  };
  return { text: slackText(lines, url), type: 'run.ended', timestamp, data };
}

export function testMessage(user: string, timestamp: string): Message {
  return { text: `This is a test of ${user}'s Trainplane webhook.`, type: 'test', timestamp, data: { user } };
}

/** A score never travels without what limits it. */
function scoreLine({ score, interval, tasks, part_of, held_out, faulted, missing }: EvaluationReport): string {
  if (score === null) return `It has no score: ${faulted} attempts faulted, and ${missing} are missing.`;
  const rounded = (value: number) => Number(value.toPrecision(4));
  const range = interval ? ` (95% interval ${interval.map(rounded).join(' to ')})` : '';
  const covered = part_of ? `only the first ${tasks} of ${part_of} tasks` : `${tasks} tasks`;
  return `Score ${rounded(score)}${range} on ${covered}. Held out: ${held_out}.`;
}

function summaryOf({ score, interval, tasks, part_of, held_out, scored, faulted, missing }: EvaluationReport): object {
  return { score, interval, tasks, part_of, held_out, scored, faulted, missing };
}

/** Slack reads `<!channel>` and `<url|label>` as commands, and a job can choose some of these words. */
function slackText(lines: (string | false | null | undefined)[], url: string | null): string {
  const characters = [...lines.filter(Boolean).join('\n')];
  const text =
    characters.slice(0, MAX_TEXT_CHARACTERS).join('') + (characters.length > MAX_TEXT_CHARACTERS ? '...' : '');
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return url ? `${escaped}\n<${url}>` : escaped;
}
