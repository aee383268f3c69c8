import { describe } from 'vitest';
import { lacks } from '../support/machine/needs.ts';
import { bubblewrapSubject } from '../support/workspaces/bubblewrap.ts';
import { workspaceContract } from '../support/workspaces/contract.ts';

describe.skipIf(await lacks('bubblewrap', "the system's python3"))('workspaces on the image "host"', () => {
  workspaceContract(bubblewrapSubject(() => 'host'));
});
