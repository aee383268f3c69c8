import { describe } from 'vitest';
import '../../src/workspaces/bubblewrap/provider.ts';
import { ordinaryUser } from '../support/deployment/ordinary-user.ts';
import { lacks } from '../support/machine/needs.ts';
import { bubblewrapSubject } from '../support/workspaces/bubblewrap.ts';
import { workspaceContract } from '../support/workspaces/contract.ts';
import { buildShellImage } from '../support/workspaces/shell-image.ts';

// Each test file has a process of its own. It loads all that it needs first, as the checkout may be closed to others.
if (ordinaryUser) {
  await import('proper-lockfile');
  process.setgroups?.([]);
  process.setgid?.(ordinaryUser.gid);
  process.setuid?.(ordinaryUser.uid);
}

describe.skipIf(await lacks('bubblewrap', "the system's python3"))("an ordinary user's workspaces", () => {
  workspaceContract(bubblewrapSubject(buildShellImage));
});
