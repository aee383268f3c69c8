import type { AlertRecord } from '../../contract/api/alerts.ts';
import type { OutsideCause, Report } from '../../contract/api/ingest.ts';
import { messageOf } from '../../contract/errors.ts';
import type { Journal } from './journal.ts';

/** Where all that a trainer says and does is reported. */
export interface TrainerSink {
  /** False holds further output back until the trainer is told to resume. */
  output(text: string): boolean;
  notice(line: string): void;
  alert(alert: AlertRecord): void;
  hardware(report: Report): void;
  interrupt(state: 'stopped' | 'failed', reason: string, cause?: OutsideCause): void;
}

/** A job whose journal cannot be written is ended. */
export function journalSink(journal: Journal, interrupt: TrainerSink['interrupt']): TrainerSink {
  const onDisk = (write: () => void): true => {
    try {
      write();
    } catch (error) {
      interrupt('failed', `The log cannot be written: ${messageOf(error)}.`);
    }
    return true;
  };
  return {
    output: (text) => onDisk(() => journal.output(text)),
    notice: (line) => onDisk(() => journal.notice(line)),
    alert: (alert) => onDisk(() => journal.alert(alert)),
    hardware: (report) => onDisk(() => journal.hardware(report)),
    interrupt,
  };
}
