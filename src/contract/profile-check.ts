// The job of `tp doctor --profile` prints a line for each finding, and the command reads them from its log.
import type { Finding } from './api/operations.ts';

export function findingLine(finding: Finding): string {
  return `finding: ${JSON.stringify(finding)}`;
}

/** In a job on several nodes, a finding's name gains its node's rank. */
export function findingsIn(log: string): Finding[] {
  return [...log.matchAll(/^(?:\[(rank \d+)\] )?finding: (\{.*\})$/gm)].map(([, rank, json = '']) => {
    const finding: Finding = JSON.parse(json);
    return rank ? { ...finding, name: `${finding.name} (${rank})` } : finding;
  });
}
