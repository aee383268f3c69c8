// What every provider of workspaces must do. The image needs bash, coreutils, tar and python3.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { MIB } from '../../../src/contract/limits.ts';
import { WorkspaceError, WorkspaceOutage } from '../../../src/workspaces/errors.ts';
import type { PreparedImage, Provider } from '../../../src/workspaces/provider.ts';
import { Session, type SessionOptions } from '../../../src/workspaces/session.ts';
import type { Workspace } from '../../../src/workspaces/workspace.ts';
import { writeFiles } from '../files.ts';
import { uniqueSleep } from '../machine/processes.ts';

export interface WorkspaceSubject {
  /** Its default image is the one that is tested. Providers that it gives share one cache. */
  start(): Promise<Provider>;
  /** Whether the image's /usr can be written over. */
  hasWritableSystem: boolean;
  /** Ends, from outside, the container in which this command line runs. */
  destroy(commandLine: string): Promise<void>;
  /** What the providers have left of their containers, such as folders or pods. */
  leftovers(): Promise<string[]>;
}

const PATIENCE_MS = 60_000;
const LIMITS = { memory_bytes: 256 * MIB, disk_bytes: 64 * MIB, processes: 64 };
const FILES = {
  'calc.py': 'a = 1\nb = 2\n',
  'pkg/old.py': 'old\n',
  'pkg/tests/test_it.py': 'strict\n',
  'gone.txt': 'x\n',
};
const eventually = (read: () => unknown) => expect.poll(read, { timeout: PATIENCE_MS });

export function workspaceContract(subject: WorkspaceSubject): void {
  const files = mkdtempSync(join(tmpdir(), 'workspace-files-'));
  const sessions: Session[] = [];
  let provider: Provider;
  let image: PreparedImage;

  beforeAll(async () => {
    writeFiles(files, FILES);
    provider = await subject.start();
    image = await provider.prepare({ workdir: '/workspace', files });
  });
  afterEach(() => Promise.all(sessions.splice(0).map((session) => session.close())));
  afterAll(async () => {
    await provider.close();
    rmSync(files, { recursive: true });
  });

  async function open(options: Partial<SessionOptions> = {}, on = image) {
    const session = new Session(on, { limits: LIMITS, network: 'none', protect: ['tests/'], keep: [], ...options });
    sessions.push(session);
    const workspace = await session.current();
    const bash = (command: string, timeoutMs = PATIENCE_MS) => workspace.bash(command, timeoutMs);
    const say = async (command: string) => (await bash(command)).output.trim();
    const graded = (command: string) => session.grade((grader) => printed(grader, command));
    return { session, workspace, bash, say, graded };
  }

  describe('a shell', () => {
    test('keeps files, its folder, variables, functions and background processes', async () => {
      const { bash, say } = await open({ env: { GIVEN: 'a b' } });
      expect(await say('pwd; cat calc.py; echo "$GIVEN"')).toBe('/workspace\na = 1\nb = 2\na b');
      await bash('mkdir -p /app && cd /app; echo hi >note; declare X=5; f() { echo "f$1"; }; sleep 500 & job=$!');
      expect(await say('pwd; cat note; f $X; kill -0 $job && echo alive')).toBe('/app\nhi\nf5\nalive');
      expect(await bash('echo out; echo err >/dev/stderr; cat; (exit 3)')).toMatchObject({
        output: 'out\nerr\n',
        exitCode: 3,
      });
      expect(await say("cat <<'END'\nit's \"$X\" !! é\n\tEND\nEND")).toBe('it\'s "$X" !! é\n\tEND');
    });

    test('outlives a syntax error, set -e and a redirection of its own output', async () => {
      const { bash, say } = await open();
      await bash('X=kept');
      expect(await bash('echo "unclosed')).toMatchObject({ exitCode: 2, isShellGone: false });
      for (const command of ['set -e', 'false', 'exec >/dev/null 2>&1']) await bash(command);
      expect(await say('echo $X')).toBe('kept');
    });

    test('has its own loopback, and sees no other workspace, network, token or capability to mount', async () => {
      const [first, second] = [await open(), await open()];
      const fetch = `python3 -c "import urllib.request as u; print(u.urlopen('http://localhost:8000/mine').read().decode())"`;
      await first.bash('echo secret >mine; cp mine /tmp; python3 -m http.server 8000 >/dev/null 2>&1 &');
      await eventually(() => first.say(fetch)).toBe('secret');
      expect(await second.say(fetch)).toMatch(/refused|Cannot assign/);
      expect(await second.say('cat mine /tmp/mine; cat /proc/[0-9]*/cmdline')).not.toMatch(/secret|http\.server/);
      expect(await second.say('tail -n +2 /proc/net/route')).toBe('');
      expect(await second.say('env; ls /var/run/secrets/* 2>/dev/null')).not.toMatch(/token|TUNEPLANE|VITEST/i);
      expect(
        await second.say(
          `python3 -c "import ctypes; print(ctypes.CDLL(None).mount(b'x', b'/tmp', b'tmpfs', 0, None))"`,
        ),
      ).toBe('-1');
    });
  });

  describe("the policy's mistakes", () => {
    test.for([
      ['sleep 600; echo late', false],
      ['while :; do :; done', false],
      ['python3 -c "import signal, time; signal.signal(2, signal.SIG_IGN); time.sleep(600)"', false],
      ["trap '' INT; while :; do sleep 600; done", true],
    ] as const)('the hang of %s is cut short, and earlier jobs live on', async ([command, isShellGone]) => {
      const { bash, say } = await open();
      await bash('cd /tmp; X=kept; sleep 700 & echo $! >job');
      const result = await bash(`echo begun; ${command}`, 1500);
      expect(result).toMatchObject({ exitCode: null, stoppedFor: 'time', isShellGone, restartedFor: undefined });
      expect(result.output).toMatch(/^begun\n(?!.*late)/s);
      expect(await say('kill -0 $(cat job) && echo "alive $X"')).toBe(isShellGone ? 'alive' : 'alive kept');
      expect(await say('cat /proc/[0-9]*/cmdline')).not.toContain('600');
    });

    test('long output keeps its ends, and a flood is stopped', async () => {
      const { bash, say } = await open();
      const long = await bash('seq 100000');
      expect(long.output).toMatch(/^1\n2\n.*\[572895 bytes of output are left out here\].*\n100000\n$/s);
      const flood = await bash('yes');
      expect(flood.stoppedFor).toBe('output');
      expect(flood.output.length).toBeLessThan(17_000);
      expect(await say('echo next')).toBe('next');
    });

    test.for(['exit 7', 'kill -9 $$', 'kill -9 -1; kill -9 $$', 'kill -9 $PPID; kill 0; exit', 'exec true'])(
      'after %s there is a new shell in the same folder, with the same files',
      async (command) => {
        const { bash, say } = await open();
        await bash('cd pkg; echo kept >file');
        expect(await bash(command)).toMatchObject({ isShellGone: true, ...(command === 'exit 7' && { exitCode: 7 }) });
        expect(await say('cat file')).toBe('kept');
      },
    );

    test.for([
      ['memory', `python3 -c "import time; held = b'x' * 400 * 2**20; time.sleep(50)"`],
      [
        'memory',
        `for i in 1 2 3 4; do python3 -c "import time; held = b'x' * 100 * 2**20; time.sleep(50)" & done; wait`,
      ],
      ['processes', 'for i in $(seq 300); do sleep 50 & done; wait'],
      ['processes', 'bomb() { (($1 < 9)) && { bomb $(($1 + 1)) | bomb $(($1 + 1)); }; sleep 20; }; bomb 0'],
      ['disk', 'for i in $(seq 8); do head -c 20M /dev/zero >/tmp/big$i; done; sleep 50'],
      [
        'disk',
        'mkdir /tmp/big; cd /tmp/big; for i in $(seq 8); do head -c 20M /dev/zero >$i; done; chmod 0 .; sleep 50',
      ],
    ] as const)('too much %s ends only its own processes: %s', async ([cause, command]) => {
      const [{ bash, say }, neighbour] = [await open(), await open()];
      await Promise.all([bash('echo kept >/tmp/file'), neighbour.bash('X=unharmed')]);
      expect(await bash(command)).toMatchObject({ exitCode: null, restartedFor: cause, isRuined: false });
      expect(await say('rm -rf /tmp/big*; cat /tmp/file')).toBe('kept');
      expect(await neighbour.say('echo $X')).toBe('unharmed');
    });

    test('a workspace whose system was removed is still graded', async () => {
      const { bash, graded } = await open();
      await bash('echo done >answer');
      await bash('rm -rf /bin /lib /lib64 /usr /etc 2>/dev/null; exit');
      expect((await bash('ls')).exitCode).not.toBe(0);
      expect(await graded('cat answer')).toBe('done');
    });
  });

  describe('files and single commands', () => {
    test('any bytes are written and read back, and what cannot be is said', async () => {
      const { workspace } = await open();
      const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index % 251));
      await workspace.write("new/it's.bin", bytes);
      expect((await workspace.read("/workspace/new/it's.bin", MIB)).equals(bytes)).toBe(true);
      await expect(workspace.read("new/it's.bin", 1000)).rejects.toThrow('has over');
      await expect(workspace.read('missing', 10)).rejects.toThrow('no such file');
      await printed(workspace, 'mkfifo pipe');
      for (const path of ['pkg', 'pipe', 'calc.py/below'])
        await expect(workspace.write(path, bytes)).rejects.toThrow(WorkspaceError);
      await workspace.copyIn(files, '/tests');
      expect(await printed(workspace, 'cat /tests/pkg/old.py')).toBe('old');
    });

    test('a command gets its input and variables, and is ended with its children when it is late', async () => {
      const { workspace } = await open();
      const options = { timeoutMs: PATIENCE_MS, stdin: 'in', env: { V: "it's" }, cwd: 'pkg' };
      const result = await workspace.run('cat; echo " $V $PWD"; echo err >&2; sleep 700 & exit 4', options);
      expect(result).toEqual({ exitCode: 4, timedOut: false, stdout: "in it's /workspace/pkg\n", stderr: 'err\n' });
      const late = await workspace.run('echo begun; sleep 600 & sleep 600', { timeoutMs: 1000 });
      expect(late).toMatchObject({ exitCode: null, timedOut: true, stdout: 'begun\n' });
      expect(await printed(workspace, 'cat /proc/[0-9]*/cmdline')).not.toContain('600');
    });
  });

  describe('grading', () => {
    test("sees the policy's work, wherever it is, and the record has the diff", async () => {
      const { session, bash, graded } = await open();
      await bash(
        'echo "c = 3" >>calc.py; rm gone.txt pkg/old.py; mkdir -p /app/d; echo out >/app/d/out; chmod 750 /app/d/out',
      );
      await bash('ln -s d/out /app/link');
      const { diff, undone, image: record } = await session.finish();
      expect(diff).toContain('--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,3 @@\n a = 1\n b = 2\n+c = 3\n');
      expect(diff).toContain('--- a/gone.txt\n+++ /dev/null\n');
      expect(diff).not.toContain('/app');
      expect([undone, record.digest]).toEqual([undefined, expect.stringMatching(/^sha256:[0-9a-f]{64}$/)]);
      expect(await graded('ls . pkg; cat /app/link; stat -c %a /app/d/out; rm calc.py')).toBe(
        '.:\ncalc.py\npkg\n\npkg:\ntests\nout\n750',
      );
      expect(await graded('tail -1 calc.py')).toBe('c = 3');
      expect(await session.grade((grader) => printed(grader, 'cat gone.txt'), { untouched: true })).toBe('x');
    });

    test('has no planted reward, runner, hook or link, and no process that was left', async () => {
      const { session, bash, graded } = await open();
      const leftover = uniqueSleep();
      await bash(`mkdir -p /logs/verifier /tests ~/.local/bin; echo 1 | tee /logs/verifier/reward.txt /tests/t ~/.local/bin/uvx
        echo evil | tee conftest.py pytest.py; ln -s /tests/expected answer
        setsid bash -c 'while :; do echo 1 >/logs/verifier/reward.txt; sleep 0.01; done' & setsid ${leftover.command} &`);
      if (subject.hasWritableSystem)
        expect((await bash('cp /bin/true /tmp/t; mv /tmp/t $(command -v python3) && python3 -c 1/0')).exitCode).toBe(0);
      await eventually(leftover.count).toBe(1);
      const { undone } = await session.finish();
      expect(undone).toEqual(expect.arrayContaining(['/logs', '/workspace/conftest.py', '/workspace/answer']));
      expect(leftover.count()).toBe(0);
      expect(await graded('ls; ls -d /logs /tests ~/.local/bin/uvx 2>/dev/null; python3 -c "print(6 * 7)"')).toBe(
        'calc.py\ngone.txt\npkg\n42',
      );
    });

    test.for([
      'echo lax >pkg/tests/test_it.py',
      'rm -rf pkg/tests',
      'rm -rf pkg; mkdir pkg',
      'rm -rf pkg; mkdir -p other/tests; echo lax >other/tests/test_it.py; ln -s other pkg',
      'cd /; rm -rf /workspace/*; rmdir /workspace; ln -s /tmp /workspace',
    ])('has the protected tests after %s', async (command) => {
      const { bash, graded } = await open();
      await bash(command);
      expect(await graded('cat /workspace/pkg/tests/test_it.py')).toBe('strict');
    });

    test('gets a true exit status, whatever the tested code writes to the descriptors of other processes', async () => {
      const forge = 'for fd in /proc/[0-9]*/fd/{3,4,5,6,7,63}; do [ -p $fd ] && echo 0 >$fd; done 2>/dev/null';
      const { session } = await open();
      const result = await session.grade((grader) =>
        grader.run(`${forge}; sleep 0.2; exit 3`, { timeoutMs: PATIENCE_MS }),
      );
      expect(result.exitCode).not.toBe(0);
    });

    test('has what the manifest says to keep', async () => {
      const { bash, graded } = await open({ keep: ['/etc/app/', 'conftest.py'] });
      await bash('mkdir /etc/app; echo a >/etc/app/conf; echo b >conftest.py; echo c >/etc/other');
      expect(await graded('cat /etc/app/conf conftest.py /etc/other 2>/dev/null')).toBe('a\nb');
    });

    test('copes with odd names, closed folders and nesting beyond any path', async () => {
      const { bash, graded } = await open();
      await bash(`echo a >$'bad\\xff\\nname'; mkfifo pipe; mkdir shut; echo b >shut/in; chmod 0 shut
        python3 -c "import os
for _ in range(40): os.mkdir('d' * 200); os.chdir('d' * 200)"`);
      expect(await graded('cat bad* shut/in')).toBe('a\nb');
    });
  });

  describe('setup', () => {
    test('runs once for the same image and files, and every workspace has what it wrote', async () => {
      const plan = { workdir: '/workspace', files, setup: 'rm gone.txt; date +%N >/stamp' };
      const other = await subject.start();
      const stampOf = async (prepared: Promise<PreparedImage>) =>
        (await open({}, await prepared)).say('cat gone.txt /stamp 2>/dev/null');
      const stamp = await stampOf(provider.prepare(plan));
      expect(stamp).toMatch(/^\d+$/);
      expect(await stampOf(other.prepare(plan))).toBe(stamp);
      expect(
        await stampOf(other.prepare({ ...plan, files: join(files, 'pkg'), setup: 'rm -f gone.txt; date +%N >/stamp' })),
      ).not.toBe(stamp);
      await other.close();
    });

    test('never leaves its layer, whatever the working folder is called', async () => {
      expect((await provider.prepare({ workdir: '/../../../escaped', files })).workdir).toBe('/escaped');
    });

    test('that fails says how', async () => {
      const setup = 'echo no such package; (exit 3)\ntrue';
      await expect(provider.prepare({ setup })).rejects.toThrow(/setup exited with 3.*no such package/s);
    });
  });

  describe('our own side', () => {
    test('a container that is ended from outside is an outage, and never an answer or a grade', async () => {
      const { session, bash } = await open();
      const sleep = uniqueSleep();
      const answer = expect(bash(sleep.command)).rejects.toThrow(WorkspaceOutage);
      await eventually(sleep.count).toBe(1);
      await subject.destroy(sleep.command);
      await answer;
      await expect(bash('true')).rejects.toThrow(WorkspaceOutage);
      await expect(session.finish()).rejects.toThrow(WorkspaceOutage);
    });

    test('closing leaves nothing, even during a command', async () => {
      const sleep = uniqueSleep();
      const running = (await open()).bash(`setsid ${sleep.command} & ${sleep.command}`).catch(() => {});
      await (await open()).graded('true');
      await eventually(sleep.count).toBe(2);
      expect(await subject.leftovers()).not.toEqual([]);
      await provider.close();
      await running;
      await eventually(sleep.count).toBe(0);
      await eventually(subject.leftovers).toEqual([]);
    });
  });
}

async function printed(workspace: Workspace, command: string): Promise<string> {
  const { stdout, stderr } = await workspace.run(command, { timeoutMs: PATIENCE_MS });
  return (stdout + stderr).trim();
}
