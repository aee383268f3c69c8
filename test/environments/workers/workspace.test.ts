import { describe, expect, test, vi } from 'vitest';
import { WorkspaceOutage } from '../../../src/workspaces/errors.ts';
import { Workspace } from '../../../src/workspaces/workspace.ts';
import { serve } from '../../support/episodes/served.ts';
import { fixture } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { FIX, serveWorkspaces } from '../../support/workspaces/played.ts';

const CHECK = { 'train/tests/check.py': 'exec(open("calc.py").read())\nassert add(1, 2) == 3\n' };

describe.skipIf(await lacks('bubblewrap', "the system's python3")).each(['py', 'mjs'])('a .%s plugin', (ending) => {
  const file = `plugin/workspace.${ending}`;
  const plugin = { [file]: fixture(`plugins/workspace.${ending}`) };
  const verifier = { kind: 'plugin', entry: `${file}:verify` };

  test("reaches only its episode's workspace, and tells the policy's doing from an outage", async () => {
    const manifest = {
      tools: `${file}:Notes`,
      verifier,
      workspace: { files: 'repo', test_files: 'tests' },
      timeouts: { verify: 1 },
      unreadable_reply: 'worst',
    };
    const ids = ['fixes', 'hangs', 'removes', 'meets an outage'];
    const tasks = ids.map((id) => ({ id }));
    const { connect, episodes } = await serveWorkspaces(tasks, manifest, { ...plugin, ...CHECK });
    const play = async (index: number, ...calls: [tool: string, given: object][]) => {
      const wire = await connect();
      await wire.reset({ index });
      for (const call of calls) await wire.call(...call);
      await wire.say('Done.');
      return episodes.find(({ task_id }) => task_id === ids[index]);
    };

    const [fixes, hangs, removes] = await Promise.all([
      play(
        0,
        ['sh', { command: `${FIX}; cat; ls /tests 2>/dev/null; echo said >&2; exit 3` }],
        ['bash', { command: 'cat notes/task.txt' }],
        ['show', { path: 'missing' }],
        ['sh', { command: 'sleep 60' }],
      ),
      play(1, ['bash', { command: "echo 'import time; time.sleep(60)' >calc.py" }]),
      play(2, ['bash', { command: 'rm calc.py' }]),
    ]);
    expect(fixes).toMatchObject({ reward: 1, details: 'fixes' });
    expect(fixes?.steps).toMatchObject([
      { result: [false, false, 3, 'given', 'said\n'] },
      { result: expect.stringContaining('fixes') },
      { error: { message: expect.stringContaining('missing cannot be read') } },
      { result: [false, true, null, '', ''] },
      { text: 'Done.' },
    ]);
    expect(hangs).toMatchObject({ reward: 0, details: 'hangs' });
    expect(removes).toMatchObject({ reward: 0, unreadable: true });

    vi.spyOn(Workspace.prototype, 'run').mockRejectedValueOnce(new WorkspaceOutage('the node is gone'));
    expect(await play(3, ['sh', { command: 'true' }])).toMatchObject({ reward: null, fault: { source: 'sandbox' } });
  });

  test('is told what to add if the environment has no workspace', async () => {
    const { connect, episodes } = await serve({ verifier }, plugin);
    const wire = await connect();
    await wire.reset();
    await wire.say('7111');
    expect(episodes[0]?.fault?.detail).toContain('needs the key "workspace"');
  });
});
