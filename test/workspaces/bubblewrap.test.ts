import { describe } from 'vitest';
import { lacks } from '../support/machine/needs.ts';
import { bubblewrapSubject } from '../support/workspaces/bubblewrap.ts';
import { workspaceContract } from '../support/workspaces/contract.ts';
import { buildShellImage } from '../support/workspaces/shell-image.ts';

describe.skipIf(await lacks('bubblewrap', "the system's python3"))('workspaces under bubblewrap', () => {
  workspaceContract(bubblewrapSubject(buildShellImage));
});
