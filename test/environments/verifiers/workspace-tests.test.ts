// test/full/workspace-cheats.test.ts tries every shortcut under every runner.
import { describe, expect, test } from 'vitest';
import { lacks } from '../../support/machine/needs.ts';
import { FIX, type Play, played } from '../../support/workspaces/played.ts';

const ADDS = { tests: 'python3 -c "import calc; print(calc.add(1, 2)); assert calc.add(1, 2) == 3"' };
const UNITTEST = `python3 -c "import calc, unittest
class Case(unittest.TestCase):
    def test_add(self): assert calc.add(1, 2) == 3
    def test_nothing(self): pass
unittest.main()"`;

describe.skipIf(await lacks('bubblewrap', "the system's python3"))('builtin:tests in a workspace', () => {
  test('the command decides, and is a fault only if it cannot run without the policy either', async () => {
    const episodes = await played(
      {
        fixed: [ADDS, FIX],
        unfixed: [ADDS, 'true'],
        exited: [ADDS, "echo 'import os; os._exit(0)' >calc.py"],
        'no runner': [{ tests: 'no-such-runner /tests' }, FIX],
        'no tests': [{ tests: 'python3 -m unittest' }, FIX],
        'broken by the policy': [{ tests: 'bash build.sh' }, 'echo no-such-compiler >build.sh'],
        'one long line': [{ tests: 'bash build.sh' }, `echo 'printf %03000000d 0; exit 127' >build.sh`],
        'no working folder': [ADDS, 'cd /; rm -r /workspace'],
        'not written': [{ tests: './build.sh' }, 'true'],
        'no answer': [{ tests: 'grep -q 42 /tmp/latest.txt' }, 'true'],
        'no solution': [{ tests: 'python3 fastest_path.py' }, 'true'],
        skipped: [{ tests: UNITTEST }, `printf 'import unittest\\n@unittest.skip("")\\ndef add(a, b): pass' >calc.py`],
        'one of two': [{ tests: ['false', 'true'] }, 'true'],
      },
      {},
    );
    expect(episodes).toMatchObject({
      fixed: { reward: 1, details: { output: '3' } },
      unfixed: { reward: 0, details: { output: expect.stringMatching(/^Traceback.*\n.*<string>.*\nAssertionError/) } },
      exited: { reward: 0 },
      'no runner': { fault: { source: 'verifier', detail: expect.stringContaining('no command no-such-runner') } },
      'no tests': { fault: { source: 'verifier', detail: expect.stringContaining('No tests were found') } },
      'broken by the policy': { reward: 0 },
      'one long line': { reward: 0 },
      'no working folder': { reward: 0 },
      'not written': { reward: 0 },
      'no answer': { reward: 0 },
      'no solution': { reward: 0 },
      skipped: { reward: 0, details: { failure: 'Tests were skipped.' } },
      'one of two': { reward: 0 },
    });
  });

  test('a hang is a 0 after the whole timeout, and a fault if the client stops waiting first', async () => {
    const hang = { hang: [{ tests: 'sleep 60' }, 'true'] as Play };
    const [waited, hurried] = await Promise.all([
      played(hang, { timeouts: { verify: 1 } }),
      played(hang, {}, {}, { reply_timeout_s: 1 }),
    ]);
    expect(waited.hang).toMatchObject({ reward: 0, details: { failure: 'The tests did not finish within 1 s.' } });
    expect(hurried.hang).toMatchObject({ reward: null, fault: expect.anything() });
  });
});
