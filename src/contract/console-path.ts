/** Where the console shows a run, below the server's address. */
export function runPage(runId: string): string {
  return `/runs/${encodeURIComponent(runId)}`;
}
