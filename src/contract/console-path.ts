/** Where the console shows a run, below the server's address. */
export function runPage(runId: string): string {
  return `/runs/${encodeURIComponent(runId)}`;
}

/** Where the provider sends a browser back to. */
export const CALLBACK_PAGE = '/sign-in/callback';

/** Where a person types the code that `tp login` shows. */
export const TERMINAL_PAGE = '/sign-in/terminal';
