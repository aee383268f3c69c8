import { spawn } from 'node:child_process';

/** Where there is no browser, or its program is missing, the printed link does as well. */
export function openInBrowser(url: string): void {
  const program = browserProgram();
  if (!program) return;
  spawn(program, [url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}

/** A line for someone whose browser is on another machine, if the address is of no use there. */
export function tunnelAdvice(url: string): string[] {
  const { hostname, port } = new URL(url);
  const needsTunnel = process.env.SSH_CONNECTION && hostname === '127.0.0.1';
  return needsTunnel ? [`Over SSH, forward its port first: ssh -L ${port}:127.0.0.1:${port} <this host>`] : [];
}

function browserProgram(): string | undefined {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  if (BROWSER) return BROWSER;
  if (process.platform === 'darwin') return 'open';
  // With no display, xdg-open would spend the link on a text browser that nobody sees.
  return DISPLAY || WAYLAND_DISPLAY ? 'xdg-open' : undefined;
}
