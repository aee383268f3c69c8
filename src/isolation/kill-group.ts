/** Kills whatever is left in the process group that `leader` led. */
export function killGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, 'SIGKILL');
  } catch {
    // It left nothing behind.
  }
}
